"""The Evaluator component, and the scoring that it does on Beam."""
