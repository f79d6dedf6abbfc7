"""What a server and the commands share on disk: request logs, and a canary's records."""
