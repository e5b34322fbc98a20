"""A study: what to draw, what to fit, how to score it, and what theory expects."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any

from harness.calls import GENERATOR, Call, parameters, read_call
from harness.claims import Quantity, Rate, Reference
from harness.errors import StudyError, unknown
from harness.exhibits import Exhibit
from harness.grid import Grid, GridSpec

if TYPE_CHECKING:
    from distributed import Client

    from harness.results import Results

Function = Callable[..., Any]


class Study:
    """A Monte Carlo study.

    In each cell of `grid`, each replicate calls `generate(rng)`, passes the data to each of
    `methods`, and passes each result to `score`, which returns a mapping of metrics. Further
    required parameters of these functions are filled by name: any factor, `replicate`, `setup`,
    for a method `rng`, and for `score` `data`.

    `setup` builds what a cell's replicates share. `truth` is the estimand's value. `rates` and
    `references` say what theory expects, and `baseline` names the method that the others are
    compared with. `exhibits`, `description` and `labels` are for the report.
    """

    def __init__(
        self,
        *,
        grid: GridSpec,
        generate: Function,
        methods: Mapping[str, Function],
        score: Function | None = None,
        setup: Function | None = None,
        truth: Quantity | None = None,
        rates: Iterable[Rate] = (),
        references: Iterable[Reference] = (),
        baseline: str | None = None,
        exhibits: Iterable[Exhibit] = (),
        replicates: int = 100,
        seed: int = 0,
        name: str | None = None,
        description: str = "",
        labels: Mapping[str, str] | None = None,
    ) -> None:
        if not (
            isinstance(methods, Mapping) and methods and all(isinstance(m, str) for m in methods)
        ):
            raise StudyError("methods must map names to functions, as in {'mean': np.mean}.")
        self.grid = Grid.read(grid)
        self._shared = [*self.grid.factors, "replicate", *(["setup"] if setup else [])]
        self.generate = read_call("generate", generate, self._shared, GENERATOR)
        self.methods = {
            label: read_call(f"the method {label!r}", method, [*self._shared, "rng"], "the data")
            for label, method in methods.items()
        }
        self.score = None if score is None else self.read_scorer("score", score)
        self.setup = None if setup is None else _read_setup(setup, list(self.grid.factors))
        self.truth = truth
        self.rates = _listed("rates", rates, Rate)
        self.references = _listed("references", references, Reference)
        self.exhibits = _listed("exhibits", exhibits, Exhibit)
        self.baseline = baseline
        self.replicates = whole_number("replicates", replicates, 1)
        self.seed = whole_number("seed", seed, 0)
        self.name, self.description, self.labels = name, description, dict(labels or {})
        self._check_names()

    def run(
        self,
        out: str | PathLike[str] | None = None,
        *,
        workers: int | None = None,
        client: "Client | None" = None,
        levels: Mapping[str, Iterable[Any]] | None = None,
        replicates: int | None = None,
        methods: Iterable[str] | None = None,
        seed: int | None = None,
        timeout: float | None = None,
        precision: float | None = None,
        absolute_precision: float | None = None,
        min_replicates: int | None = None,
        retry_failed: bool = False,
        report: bool = True,
    ) -> "Results":
        """Compute what the folder `out` lacks, and return the results.

        The work runs on `workers` local cores (by default all), or on a Dask `client`. `levels`
        replaces the levels of some factors; the other options are those of `ratebench run`.
        Raises `StudyError` for a mistake, and `IncompleteRun` if the run stops short.
        """
        from harness.run.request import Request, Venue
        from harness.run.runner import run

        request = Request(
            self,
            out=out,
            levels=levels or {},
            replicates=replicates,
            methods=methods,
            seed=seed,
            timeout=timeout,
            precision=precision,
            absolute_precision=absolute_precision,
            min_replicates=min_replicates,
            retry_failed=retry_failed,
        )
        results = run(request, Venue(workers=workers, client=client))
        if report:
            results.report()
        return results

    def read_scorer(self, role: str, function: Function) -> Call:
        return read_call(role, function, [*self._shared, "data"], "a method's result")

    def factors_of(self, *calls: Call | None) -> list[str]:
        """The factors that any of these functions names."""
        return [f for f in self.grid.factors if any(call and f in call.names for call in calls)]

    def _check_names(self) -> None:
        truth = None
        if callable(self.truth):
            truth = read_call("truth", self.truth, self.grid.factors, None)
        named = self.factors_of(
            self.generate, self.setup, self.score, truth, *self.methods.values()
        )
        for factor in self.grid.factors:
            if factor not in named:
                raise StudyError(
                    f"Nothing names the factor {factor!r}; make it a parameter of generate (after "
                    "the random generator), of a method or of score, or remove it."
                )
        mentioned = [self.baseline, *(claim.method for claim in (*self.rates, *self.references))]
        mentioned += [method for exhibit in self.exhibits for method in exhibit.methods or ()]
        for method in mentioned:
            if method is not None and method not in self.methods:
                raise unknown("method", method, self.methods)


def whole_number(name: str, value: Any, least: int) -> int:
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or value < least:
        raise StudyError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def _listed(name: str, given: Any, kind: type) -> list[Any]:
    members = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(member, kind) for member in members):
        raise StudyError(f"{name} must be a list of harness.{kind.__name__} objects.")
    return members


def _read_setup(setup: Function, factors: list[str]) -> Call:
    """`setup` takes its generator first, or by the name `rng`, or not at all."""
    first = [parameter.name for parameter in parameters(setup)[:1]] if callable(setup) else []
    if not first or first[0] in (*factors, "rng"):
        return read_call("setup", setup, [*factors, "rng"], None)
    call = read_call("setup", setup, factors, GENERATOR)
    return Call(lambda rng, **named: call.function(rng, **named), ("rng", *call.names), False)
