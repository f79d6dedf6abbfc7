"""Training on several machines, which the platform starts and names in TF_CONFIG."""
