"""What happens after a push: traffic, drift, wrong labels and what to label next."""
