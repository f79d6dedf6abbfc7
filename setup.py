"""The root's source folders install under one name, which pyproject.toml can't discover."""

from pathlib import Path

from setuptools import setup

# A source folder says what it is for in its `__init__.py`.
FOLDERS = {path.parent for path in Path().glob("*/__init__.py")} - {Path("benchmarks")}
ROOTS = {"reviewflow" if str(at) == "core" else f"reviewflow.{at}": at for at in sorted(FOLDERS)}

setup(
    package_dir={name: str(folder) for name, folder in ROOTS.items()},
    packages=[
        ".".join([name, *path.parent.relative_to(folder).parts])
        for name, folder in ROOTS.items()
        for path in sorted(folder.rglob("__init__.py"))
    ],
)
