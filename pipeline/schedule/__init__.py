"""Runs on a timetable: by our own loop, or by cron or systemd."""
