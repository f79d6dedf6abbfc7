"""Training on other machines: the Trainer hands an order to each `reviewflow worker`."""
