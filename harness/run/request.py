"""What a run is asked to compute, and where."""

import shlex
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.claims import evaluate
from harness.design import Design, Precision
from harness.errors import StudyError, unknown
from harness.grid import MAX_CELLS, Grid
from harness.study import Study, whole_number

if TYPE_CHECKING:
    from distributed import Client

MAX_ROWS = 10**9
DEFAULT_FLOOR = 100


@dataclass(frozen=True)
class Venue:
    """Where the work runs: by default, on all the cores that this process may use."""

    workers: int | None = None
    client: "Client | None" = None
    scheduler: str | None = None
    scheduler_file: Path | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            whole_number("workers", self.workers, 1)
        borrowed = [each for each in (self.client, self.scheduler, self.scheduler_file) if each]
        if len(borrowed) + bool(self.cluster) > 1:
            raise StudyError("Give only one of --scheduler, --scheduler-file and --cluster.")
        if borrowed and self.workers:
            raise StudyError("A running cluster has its own size; leave out the number of workers.")

    @property
    def local(self) -> bool:
        return not (self.client or self.scheduler or self.scheduler_file or self.cluster)


@dataclass
class Request:
    """A study with the options that override it."""

    study: Study
    out: str | PathLike[str] | None = None
    levels: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    replicates: int | None = None
    methods: Iterable[str] | None = None
    seed: int | None = None
    timeout: float | None = None
    precision: float | None = None
    absolute_precision: float | None = None
    min_replicates: int | None = None
    retry_failed: bool = False
    spec: str | None = None  # the command line's name for the study
    settings: list[str] = field(default_factory=list)  # `levels`, as they were typed

    def __post_init__(self) -> None:
        for name in ("timeout", "precision", "absolute_precision"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise StudyError(f"{name} must be a positive number, not {value!r}.")
        self.spec = self.spec or _script_spec(self.study)

    @cached_property
    def grid(self) -> Grid:
        return self.study.grid.replace(self.levels)

    @cached_property
    def folder(self) -> Path:
        if self.out is not None:
            return Path(self.out)
        if Path(self.name).name != self.name or self.name == "..":
            raise StudyError(f"The name {self.name!r} cannot be a folder's; choose one with -o.")
        return Path("results") / self.name

    @cached_property
    def name(self) -> str:
        file, _, variable = (self.spec or "study").rpartition(".py:")
        return self.study.name or (
            f"{Path(file).name}-{variable}" if file else Path(variable).name.removesuffix(".py")
        )

    @cached_property
    def root(self) -> Path:
        """The folder of the user's project."""
        file = (self.spec or "").rpartition(".py")[0]
        return Path(file).resolve().parent if file else Path.cwd()

    @cached_property
    def design(self) -> Design:
        """The study as plain data. Refuses one that is too large, before listing its cells."""
        study, grid, methods = self.study, self.grid, self._methods()
        count = whole_number("replicates", _either(self.replicates, study.replicates), 1)
        rows = grid.size() * len(methods) * count
        if grid.size() > MAX_CELLS or rows > MAX_ROWS:
            raise StudyError(
                f"This design has {grid.size():,} cells and {rows:,} rows, and the limits are "
                f"{MAX_CELLS:,} and {MAX_ROWS:,}; run it in parts, with --set or --method."
            )
        cells, precision = grid.cells(), self._precision(count)
        return Design(
            name=self.name,
            seed=whole_number("seed", _either(self.seed, study.seed), 0),
            cells=cells,
            data_factors=study.factors_of(study.generate, study.setup),
            methods=methods,
            baseline=study.baseline if study.baseline in methods else methods[0],
            replicates=[precision.floor if precision else count] * len(cells),
            description=study.description,
            labels=study.labels,
            truth=None if study.truth is None else evaluate("truth", study.truth, grid, cells),
            claims=[r.resolve(grid, cells) for r in study.rates if r.method in (None, *methods)],
            expectations=[
                reference.resolve(grid, cells, method)
                for reference in study.references
                for method in methods
                if reference.method in (None, method)
            ],
            precision=precision,
            command=self._command(methods),
            started=datetime.now(UTC).isoformat(timespec="seconds"),
        )

    def replay_command(self, cell: int, method: str, replicate: int) -> str | None:
        if not self.spec:
            return None
        words = ["ratebench", "replay", self.spec]
        words += ["-o", str(self.out)] if self.out is not None else []
        words += ["--seed", str(self.seed)] if self.seed is not None else []
        for factor, level in self.design.cells[cell].items():
            words += ["--set", f"{factor}={level}"]
        return shlex.join([*words, "--method", method, "--replicate", str(replicate)])

    def _methods(self) -> list[str]:
        asked = [self.methods] if isinstance(self.methods, str) else list(self.methods or ())
        for method in asked:
            if method not in self.study.methods:
                raise unknown("method", method, self.study.methods)
        return [method for method in self.study.methods if method in asked or not asked]

    def _precision(self, cap: int) -> Precision | None:
        if self.precision is None and self.absolute_precision is None:
            if self.min_replicates is not None:
                raise StudyError("--min-replicates is the floor of --precision; give that too.")
            return None
        floor = whole_number("min_replicates", _either(self.min_replicates, DEFAULT_FLOOR), 2)
        return Precision(self.precision, self.absolute_precision, min(floor, cap), cap)

    def _command(self, methods: list[str]) -> str:
        if not self.spec:
            return ""
        words = ["ratebench", "run", self.spec]
        settings = self.settings or [
            f"{factor}={','.join(map(str, self.grid.labels(factor)))}" for factor in self.levels
        ]
        words += [word for setting in settings for word in ("--set", setting)]
        if len(methods) < len(self.study.methods):
            words += [word for method in methods for word in ("--method", method)]
        options = (
            "replicates",
            "seed",
            "timeout",
            "precision",
            "absolute_precision",
            "min_replicates",
        )
        for name in options:
            if (value := getattr(self, name)) is not None:
                words += [f"--{name.replace('_', '-')}", str(value)]
        return shlex.join(words)


def usable_cores() -> int:
    """Within this process's affinity and its container's quota."""
    from dask.system import CPU_COUNT

    return CPU_COUNT


def _either(given: int | None, default: int) -> int:
    return default if given is None else given


def _script_spec(study: Study) -> str | None:
    """`file.py:variable` for a study that the running script holds."""
    main = vars(sys.modules["__main__"])
    variables = [name for name, value in main.items() if value is study]
    if not variables or not str(main.get("__file__")).endswith(".py"):
        return None
    return sys.argv[0] if "study" in variables else f"{sys.argv[0]}:{variables[0]}"
