"""The workspaces that released versions wrote."""

import tarfile
from pathlib import Path


def unpack(number, folder):
    with tarfile.open(Path(__file__).with_name(f"format-{number}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "workspace"
