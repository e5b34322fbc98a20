"""The `ratebench` command: a thin layer on the library, which each command imports for itself."""

import atexit
import errno
import gc
import os
import sys
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from harness.errors import IncompleteRun, StudyError

if TYPE_CHECKING:
    from harness.results import Results
    from harness.run.request import Request

app = typer.Typer(
    help="Run Monte Carlo studies in parallel, and check their convergence rates against theory.",
    epilog="Start with: ratebench new study.py && ratebench run study.py",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _option(*names: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, **more)


Spec = Annotated[
    str, typer.Argument(metavar="STUDY", help="A name from `list`, file.py or file.py:variable.")
]
Out = Annotated[
    Path | None,
    _option("--out", "-o", metavar="DIR", help="The run's folder; by default results/<name>."),
]
Settings = Annotated[
    list[str] | None,
    _option(
        "--set",
        metavar="FACTOR=LEVELS",
        help="Replace a factor's levels: n=100,200 or n=100:5000:50. Repeatable.",
    ),
]
Methods = Annotated[
    list[str] | None, _option("--method", metavar="NAME", help="Only this method. Repeatable.")
]
Replicates = Annotated[
    int | None, _option(metavar="N", help="Replicates in each cell; the cap under --precision.")
]
Seed = Annotated[int | None, _option(metavar="N", help="Replace the study's seed.")]
Workers = Annotated[
    int | None,
    _option(metavar="N", min=1, help="Worker processes; by default one to each usable core."),
]
Relative = Annotated[
    float | None,
    _option(
        metavar="X",
        help="Run each cell until every mean's Monte Carlo error is within this fraction of it.",
    ),
]
Absolute = Annotated[
    float | None,
    _option(metavar="X", help="Or until that error is below this, for means near zero."),
]
Floor = Annotated[
    int | None, _option(metavar="N", help="The floor under --precision; by default 100.")
]
Retry = Annotated[bool, _option("--retry-failed", help="Run the failed replicates again.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ratebench {version('ratebench')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        _option(
            "--version", help="Show the version and exit.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


@app.command()
def run(
    spec: Spec,
    out: Out = None,
    settings: Settings = None,
    replicates: Replicates = None,
    methods: Methods = None,
    seed: Seed = None,
    workers: Workers = None,
    scheduler: Annotated[
        str | None, _option(metavar="ADDRESS", help="Use a running Dask cluster.")
    ] = None,
    scheduler_file: Annotated[
        Path | None, _option(metavar="FILE", help="The same, by its scheduler file.")
    ] = None,
    cluster: Annotated[
        str | None,
        _option(metavar="SYSTEM", help="Submit --workers workers to slurm, pbs, sge or lsf."),
    ] = None,
    timeout: Annotated[
        float | None,
        _option(metavar="SECONDS", help="Fail a replicate of a method that takes longer."),
    ] = None,
    precision: Relative = None,
    absolute_precision: Absolute = None,
    min_replicates: Floor = None,
    retry_failed: Retry = False,
    no_report: Annotated[bool, _option("--no-report", help="Write no report.")] = False,
) -> None:
    """Compute what the folder lacks, print the summary and slopes, and write the report.

    After an interruption or an edit, run the same command again. Exit status: 0 if every replicate
    was attempted, 1 if the run is incomplete or a method never succeeded, 2 for a mistake, 130
    after Ctrl-C.
    """
    from harness.run import runner
    from harness.run.request import Venue

    venue = Venue(workers, None, scheduler, scheduler_file, cluster)
    request = _request(
        spec,
        settings,
        out=out,
        replicates=replicates,
        methods=methods,
        seed=seed,
        timeout=timeout,
        precision=precision,
        absolute_precision=absolute_precision,
        min_replicates=min_replicates,
        retry_failed=retry_failed,
    )
    try:
        results = runner.run(request, venue)
    except KeyboardInterrupt:
        print(f"Interrupted. {RESUME}", file=sys.stderr)
        raise typer.Exit(130) from None
    _summarise(results)
    print(f"Rows: {request.folder / 'results.parquet'}")
    if not no_report:
        print(f"Report: {results.report()}")
    raise typer.Exit(1 if results.never_succeeded else 0)


@app.command()
def report(
    source: Annotated[
        Path, typer.Argument(metavar="OUT", help="A run's folder, or a results.parquet.")
    ],
    out: Annotated[
        Path | None,
        _option("--out", "-o", metavar="DIR", help="Where to write; by default OUT/report."),
    ] = None,
) -> None:
    """Rebuild the report from Parquet alone, also for a run that is going or was killed."""
    from harness.loading import load

    results = load(source)
    _summarise(results)
    print(f"Report: {results.report(out)}")


@app.command()
def plan(
    spec: Spec,
    out: Out = None,
    settings: Settings = None,
    replicates: Replicates = None,
    methods: Methods = None,
    seed: Seed = None,
    workers: Workers = None,
    precision: Relative = None,
    absolute_precision: Absolute = None,
    min_replicates: Floor = None,
    retry_failed: Retry = False,
) -> None:
    """Say what a run would reuse and recompute, why, and how long it would take."""
    from harness.run.forecast import forecast

    request = _request(
        spec,
        settings,
        out=out,
        replicates=replicates,
        methods=methods,
        seed=seed,
        precision=precision,
        absolute_precision=absolute_precision,
        min_replicates=min_replicates,
        retry_failed=retry_failed,
    )
    print(*forecast(request, workers), sep="\n")


@app.command()
def replay(
    spec: Spec,
    out: Out = None,
    settings: Settings = None,
    methods: Methods = None,
    replicate: Annotated[
        int, _option(metavar="K", min=0, max=10**9, help="Counted from 0, the default.")
    ] = 0,
    seed: Seed = None,
    pdb: Annotated[bool, _option("--pdb", help="Stop in the debugger at an exception.")] = False,
) -> None:
    """Run one replicate in this process, and compare it with the stored row."""
    from harness.run.replay import replay

    request = _request(spec, settings, out=out, methods=methods, seed=seed)
    good = replay(request, replicate, pdb, lambda line: print(line, flush=True))
    raise typer.Exit(0 if good else 1)


@app.command("list")
def list_studies() -> None:
    """List the installed studies."""
    from harness.finding import headline, installed

    studies = installed()
    for name, entry in studies.items():
        print(f"{name:<{max(map(len, studies))}}  {headline(entry)}")


@app.command()
def new(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The file to create, such as study.py.")
    ],
) -> None:
    """Write a starter study that runs as it is."""
    file = file if file.suffix == ".py" else Path(f"{file}.py")
    if file.exists():
        raise StudyError(f"{file} exists already; choose another name.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(Path(__file__).with_name("starter.py.txt").read_bytes())
    print(f"Wrote {file}. Run it with: ratebench run {file}")


def _request(spec: str, settings: list[str] | None, **options: Any) -> "Request":
    from harness.finding import find_study
    from harness.run.request import Request

    study = find_study(spec)
    levels: dict[str, list[Any]] = {}
    for setting in settings or ():
        factor, equals, text = setting.partition("=")
        if not equals:
            raise StudyError(f"--set {setting} names no levels; write it like --set n=100,200.")
        levels.setdefault(factor.strip(), []).extend(study.grid.parse(factor.strip(), text))
    return Request(study, levels=levels, spec=spec, settings=settings or [], **options)


def _summarise(results: "Results") -> None:
    from rich.console import Console

    from harness.report import print_summary

    print_summary(results, Console())


RESUME = "Finished rows are stored, and the same command resumes."


def main() -> None:
    # Collecting among the libraries' objects as they load, and at exit, is a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are for the workers
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app()
    except StudyError as error:
        _exit(2, f"Error: {error}")
    except IncompleteRun as error:
        _exit(1, f"{error} {RESUME}")
    except OSError as error:  # a folder that cannot be written, or a file that fails its checksum
        _exit(2 if error.errno != errno.ENOSPC else 1, f"Error: {error}")


def _exit(status: int, message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(status)
