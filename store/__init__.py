"""What a workspace keeps: history, releases, artifacts, locks and retention."""
