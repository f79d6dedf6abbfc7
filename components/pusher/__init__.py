"""The Pusher, and the version folders that it publishes."""
