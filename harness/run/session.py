"""Bringing a locked store up to what a request asks for."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING

from harness.design import describe
from harness.execution import pool
from harness.execution.program import Harvest
from harness.loading import load
from harness.results import Results
from harness.run.backlog import Backlog
from harness.run.gallery import Gallery
from harness.run.incidents import Incidents
from harness.run.plan import Plan, make_plan
from harness.run.prepared import Prepared
from harness.run.progress import Progress, duration, say
from harness.run.recheck import recheck
from harness.run.request import Venue, usable_cores
from harness.run.returns import Returns
from harness.run.rounds import after_round, first_counts
from harness.store.files import replacing
from harness.store.manifest import MANIFEST, RESULTS, Manifest
from harness.store.writer import Writer, shapes_of

if TYPE_CHECKING:
    from harness.run.fleet import Fleet

FLUSH_SECONDS = 1.0
TASKS_PER_THREAD = 2  # in flight, so that no thread waits for the client
NAMED_CELLS = 10


class Session(ExitStack):
    """Owns the cluster, which starts only when there is work for it."""

    def __init__(self, prepared: Prepared, store: Writer, venue: Venue) -> None:
        super().__init__()
        self._prepared, self._store, self._venue = prepared, store, venue
        self._request, self._design = prepared.request, prepared.design
        self._began = monotonic()
        self._computed = 0
        for path in store.damaged:
            say(f"{path} is damaged. It has been moved to {path.parent / '_damaged'}.")
        for note in recheck(prepared, store, venue.local):
            say(note)
        self._keys = {place: series.key for place, series in prepared.series.items()}
        store.rank = {key: rank for rank, key in enumerate(self._keys.values())}
        succeeded = {
            method
            for (_, method), key in self._keys.items()
            if any(span.failures < len(span.replicates) for span in store.spans(key))
        }
        self._incidents = Incidents(self._request, succeeded)
        self._returns = Returns(prepared, store)
        self._gallery = Gallery(prepared)
        self._published: list[int] | None = None

    def run(self) -> Results:
        counts, precision = first_counts(self._prepared, self._store), self._design.precision
        plan = make_plan(self._prepared, self._store, counts)
        say(plan.sentence())
        self._compute(plan, counts)
        if precision:
            counts = self._refine(counts)
        self._gallery.finish()
        self.close()
        self._returns.check_claims()
        with replacing(self._store.out / RESULTS) as draft:
            self._publish(counts).export(self._store, draft)
        self._store.release()
        results = load(self._store.out)
        if self._computed:
            say(f"Computed {self._computed:,} rows in {duration(monotonic() - self._began)}.")
        self._incidents.recap(results)
        if self._returns.truth_is_idle:
            say("The truth is not used, since no metric is called 'estimate'.")
        if precision and (short := results.imprecise):
            names = "; ".join(describe(self._design.cells[cell]) for cell in short[:NAMED_CELLS])
            more = f"; and {len(short) - NAMED_CELLS} more" if len(short) > NAMED_CELLS else ""
            say(f"Reached the cap of {precision.cap:,} short of the precision: {names}{more}.")
        return results

    def _refine(self, counts: list[int]) -> list[int]:
        """Run further rounds, until no cell needs more."""
        active = list(range(len(counts)))
        while True:
            wanted = list(counts)
            for cell in active:
                wanted[cell] = after_round(self._prepared, self._store, cell, counts[cell])
            active = [cell for cell in active if wanted[cell] > counts[cell]]
            if not active:
                return counts
            plan = make_plan(self._prepared, self._store, wanted, counts)
            if plan.rows:
                self._publish(wanted)
                say(f"{len(active):,} of {len(counts):,} cells need {plan.rows:,} more rows.")
            self._compute(plan, counts := wanted)

    def _compute(self, plan: Plan, counts: list[int]) -> None:
        """Keep a bounded window of tasks in flight, and store their rows as they arrive."""
        if not plan.rows:
            return
        if not (self._store.folder / MANIFEST).exists():
            self._publish(counts)
        fleet, backlog = self._fleet, Backlog(plan.blocks, len(counts))
        cells = {block.cell for block in plan.blocks}
        flushed, waiting = monotonic(), False
        with Progress.suited(plan.rows) as progress:
            try:
                while backlog or len(fleet):
                    threads = fleet.threads
                    if waiting != (waiting := not threads) and waiting:
                        say("Waiting for workers to join the cluster.")
                    while backlog and len(fleet) < TASKS_PER_THREAD * threads:
                        fleet.submit(*backlog.take(threads))
                    if harvest := fleet.collect(timeout=0.2):
                        backlog.learn(harvest.costs)
                        backlog.put_back(harvest.rest)
                        progress.done += self._accept(harvest, counts)
                        if progress.done < progress.total:
                            self._incidents.stop_if_hopeless(cells)
                    if monotonic() - flushed > FLUSH_SECONDS:
                        self._store.flush()
                        flushed = monotonic()
                    if progress.due and threads:
                        cost = backlog.seconds_per_row
                        progress.show(cost and cost * (progress.total - progress.done) / threads)
            finally:
                self._store.flush()
        self._computed += plan.rows

    def _accept(self, harvest: Harvest, counts: list[int]) -> int:
        """Check a task's rows and queue them for the store; return how many there are."""
        for outcome in harvest.outcomes:
            self._returns.add(
                self._keys[outcome.cell, outcome.method], outcome.method, shapes_of(outcome)
            )
        if self._published != counts:  # not before, so that a mistake leaves the last results whole
            self._publish(counts)
        for outcome in harvest.outcomes:
            self._store.add(self._prepared.series[outcome.cell, outcome.method], outcome)
        self._incidents.note(harvest)
        return sum(len(outcome.replicates) for outcome in harvest.outcomes)

    def _publish(self, counts: list[int]) -> Manifest:
        design = replace(self._design, replicates=counts)
        manifest = Manifest(design, self._keys, self._gallery.captions)
        if self._published != counts:
            manifest.write(self._store.out)
            self._published = counts
        return manifest

    @cached_property
    def _fleet(self) -> "Fleet":
        venue, prepared = self._venue, self._prepared
        workers = venue.workers or (usable_cores() if venue.local else 1)
        if venue.local:
            pool.warm(prepared.job, prepared.packed, workers)
        from harness.run import clusters
        from harness.run.fleet import Fleet

        client = self.enter_context(clusters.connect(venue, workers))
        if link := clusters.dashboard(client):
            say(f"Dashboard: {link}")
        fleet = Fleet(client, prepared, venue.local)
        self.callback(fleet.close)
        return fleet
