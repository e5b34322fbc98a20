"""What a run gives back: its rows, their analysis and their report."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from harness.analysis.findings import Findings, once
from harness.analysis.records import Agreement, Comparison, LocalSlope, Measure, Summary, Winner
from harness.analysis.tables import Columns, by_cell, by_fit, fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METRIC: Columns = {"method": str, "metric": str}
_INTERVAL: Columns = {"low": float, "high": float}


class Results(Findings):
    """A study's rows, with the tables and the report that follow from them.

    Each table is an Arrow table, with null for a number that does not exist. Intervals are 95%.
    docs/statistics.md defines every column.
    """

    folder: Path  # where the run is stored

    @once
    def summary(self) -> pa.Table:
        """Each metric's mean with its Monte Carlo error, by cell and method."""
        rows = (
            (cell, method, metric, *summary)
            for metric in self.summarized
            for (cell, method), summary in self.summaries(metric).items()
        )
        return by_cell(self.design, _METRIC | fields(Summary), rows)

    @once
    def rates(self) -> pa.Table:
        """Each fitted slope beside the claimed one, with a verdict."""
        columns: Columns = {"slope": float, **_INTERVAL, "theory": float, "verdict": str}
        columns |= {"bends": bool, "mcse": float, "failed": int, "sentence": str}
        rows = []
        for fit in self.fits:
            slope, mcse, low, high, _ = fit.slope
            judged = fit.theory, fit.verdict, fit.bends
            rows.append((fit, (slope, low, high, *judged, mcse, fit.failed, fit.sentence)))
        return by_fit(self.design, columns, rows)

    @once
    def local_slopes(self) -> pa.Table:
        """The slopes over short stretches of each fit's axis."""
        rows = [(fit, local) for fit in self.fits for local in fit.local]
        return by_fit(self.design, fields(LocalSlope), rows)

    @once
    def slope_differences(self, baseline: str | None = None) -> pa.Table:
        """Each method's slope minus the baseline's, paired."""
        numbers = {"slope_difference": float, "mcse": float, **_INTERVAL, "p_value": float}
        gaps = self.slope_gaps(baseline)
        rows = [(gap.fit, (gap.versus, *gap.difference, gap.sentence)) for gap in gaps]
        return by_fit(self.design, {"versus": str, **numbers, "sentence": str}, rows)

    @once
    def comparisons(self, baseline: str | None = None) -> pa.Table:
        """Each method's means over and minus the baseline's, paired."""
        versus = self._baseline(baseline)
        rows = (
            (cell, method, metric, versus, *comparison)
            for metric in self.summarized
            for (cell, method), comparison in self.paired(metric, baseline).items()
        )
        return by_cell(self.design, _METRIC | {"versus": str} | fields(Comparison), rows)

    @once
    def winners(self) -> pa.Table:
        """For each loss and cell, the lowest method and whether it clearly is."""
        rows = (
            (cell, metric, *winner)
            for metric in self.losses
            for cell, winner in self.best(metric).items()
        )
        return by_cell(self.design, {"metric": str} | fields(Winner), rows)

    @once
    def measures(self) -> pa.Table:
        """Bias, coverage and the other standard measures; empty without a truth."""
        labels: Columns = {"method": str, "estimand": str, "measure": str}
        rows = (
            (cell, method, estimand, name, *measure)
            for estimand in self.estimands
            for (cell, method), measures in self.performance(estimand).items()
            for name, measure in measures.items()
        )
        return by_cell(self.design, labels | fields(Measure), rows)

    @once
    def references(self) -> pa.Table:
        """The means beside the values that the study states for them."""
        rows = ((cell, *agreement) for cell, agreement in self.agreements)
        return by_cell(self.design, fields(Agreement), rows)

    def report(self, out: str | PathLike[str] | None = None) -> Path:
        """Write the report, by default beside the rows."""
        from harness.report import write_report

        return write_report(self, self.folder / "report" if out is None else Path(out))

    def figures(self) -> dict[str, "Figure"]:
        """The report's figures, as Matplotlib objects."""
        from harness.report import figures

        return figures(self)

    def _repr_html_(self) -> str:
        from harness.report import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        design = self.design
        return (
            f"<Results of {design.name!r}: {len(self):,} rows; "
            f"cells: {len(design.cells):,}; methods: {', '.join(design.methods)}>"
        )
