"""Requests queued for one version, and joined into runs of its graph."""
