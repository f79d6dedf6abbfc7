"""What is done with requests beside answering them: logging them, and trying a canary."""
