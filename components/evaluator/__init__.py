"""The Evaluator: scores, metrics and the gate's verdict."""
