"""Opening results, with no need of the study's code."""

import os
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from harness.errors import StudyError
from harness.results import Results
from harness.store.manifest import MANIFEST, RESULTS, Manifest
from harness.store.store import Store, is_ours

IN_MEMORY_BYTES = 64 * 2**20  # a smaller file is not held open, so the next run may replace it
ATTEMPTS = 5


def load(out: str | os.PathLike[str]) -> Results:
    """The results in a run's folder, finished or not, or in a lone `results.parquet`."""
    path = Path(out)
    folder, file = (path.parent, path) if path.is_file() else (path, path / RESULTS)
    has_run = file.name == RESULTS and is_ours(folder) and (folder / "store" / MANIFEST).exists()
    if not has_run and not file.is_file():
        raise StudyError(f"There are no results in {path}; give the folder that a run wrote to.")
    for _ in range(ATTEMPTS):
        try:
            results = _open(folder, file) if has_run else Results(_source(file))
        except FileNotFoundError:  # a live run merged parts, or began, while we were reading
            continue
        except (OSError, pa.ArrowException) as error:
            raise StudyError(
                f"Cannot read the results in {path} ({str(error).strip()}); if they are damaged, "
                "run the study again to repair them."
            ) from error
        results.folder = folder
        return results
    raise StudyError(f"The files in {path} keep changing while they are read; try again.")


def _open(folder: Path, file: Path) -> Results:
    manifest = Manifest.read(folder)
    if file.exists():
        return Results(_source(file), manifest.drawings(folder))
    store = Store(folder)
    for damaged in store.damaged:
        warnings.warn(f"{damaged} is damaged, so its rows are left out.", stacklevel=3)
    descriptor, name = tempfile.mkstemp(prefix="ratebench-", suffix=".parquet")
    os.close(descriptor)
    try:
        manifest.export(store, Path(name))
        return Results(_source(Path(name)), manifest.drawings(folder))
    finally:
        with suppress(PermissionError):  # Windows removes no file that is open
            os.unlink(name)


def _source(file: Path) -> pa.NativeFile:
    source = pa.OSFile(str(file))
    if source.size() > IN_MEMORY_BYTES:
        return source
    # Not as Python's bytes: a thread of Arrow's that frees those at exit aborts the process.
    with source:
        return pa.BufferReader(source.read_buffer())
