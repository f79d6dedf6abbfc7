"""Whether a browser can be opened."""

import os
import sys


def at_a_desktop() -> bool:
    """Elsewhere, `webbrowser` would start a text browser and take over the terminal."""
    has_screen = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return sys.stdout.isatty() and (has_screen or sys.platform != "linux")
