"""Better labels: which are wrong, what to label next, and the sheets that go out and come back."""
