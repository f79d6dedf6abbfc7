"""From files to a verdict: intake, runs, other orchestrators and the schedule."""
