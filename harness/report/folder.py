"""The report's folder: replacing our own files in it, and no one else's."""

import re
from pathlib import Path

from harness.errors import StudyError

MANIFEST = ".ratebench-report"  # lists our files, one to a line
_OURS = re.compile(r"(?:figures/|tables/)?[\w-]+\.\w+")


def claim(folder: Path) -> set[str]:
    """The files of the report that is in this folder, which must be a report's or empty."""
    manifest = folder / MANIFEST
    if manifest.is_file():
        return set(filter(_OURS.fullmatch, manifest.read_text("utf-8").splitlines()))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StudyError(f"{folder} is in use and holds no report; choose a new or empty folder.")
    return set()


def replace_files(folder: Path, new: dict[str, bytes]) -> None:
    """Write the new files and remove the old ones that they leave over."""
    old = claim(folder)
    for name in new.keys() - old:
        if (folder / name).exists():
            raise StudyError(f"{folder / name} is not the report's own file; move it elsewhere.")
    folder.mkdir(parents=True, exist_ok=True)
    _list(folder, old | set(new))  # first, so that the next report clears up after a killed one
    for name in old:
        (folder / name).unlink(missing_ok=True)
    for name, content in new.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    _list(folder, set(new))


def _list(folder: Path, names: set[str]) -> None:
    (folder / MANIFEST).write_text("".join(f"{name}\n" for name in sorted(names)), "utf-8")
