"""Encodes the training rows once, for the Tuner and the Trainer."""
