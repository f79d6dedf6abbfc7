"""A network of a test's own, for programs that would listen on every interface of the machine."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

_UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--uts"]
# Java looks up the machine's own name.
_START = 'ip link set lo up && hostname localhost && exec "$@"'


def run_in_private_network(function, *arguments, timeout=1500):
    """Call a test module's function in a process that has only loopback. Arguments are strings."""
    if not (shutil.which("ip") and shutil.which("unshare")) or subprocess.call([*_UNSHARE, "true"]):
        pytest.skip("needs unshare, ip and user namespaces")
    script = f"import sys, {function.__module__} as m; m.{function.__name__}(*sys.argv[1:])"
    command = [*_UNSHARE, "sh", "-c", _START, "sh", sys.executable]
    root = Path(__file__).parents[2]
    subprocess.run([*command, "-c", script, *arguments], cwd=root, check=True, timeout=timeout)
