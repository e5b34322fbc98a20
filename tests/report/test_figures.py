"""The figures show the analysis's numbers, and their text can be read."""

from functools import cache
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from report.gallery import HOSTILE, STUDIES

from harness.report import figures


@cache
def drawn(study):
    return figures(STUDIES[study]())


class Reader(RendererAgg):
    """Notes each text that a figure draws."""

    def __init__(self, figure):
        super().__init__(*map(int, figure.bbox.size), figure.dpi)
        self.figure = figure

    def texts(self):
        found = [*self.figure.texts, *(t for key in self.figure.legends for t in key.get_texts())]
        for axes in filter(lambda axes: axes.get_visible(), self.figure.axes):
            found += axes.texts
            for axis in (axes.xaxis, axes.yaxis):
                low, high = sorted(axis.get_view_interval())
                axis.get_majorticklabels()  # brings the ticks up to date
                ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
                found += [label for tick in ticks for label in (tick.label1, tick.label2)]
        for legend in self.figure.legends:
            legend.draw(self)  # places its texts
        shown = [text for text in found if text.get_visible() and text.get_text()]
        return [(text.get_text(), text.get_window_extent(self)) for text in shown]


def lines(panel, colour):
    return [line for line in panel.lines if line.get_color() == colour]


@pytest.mark.parametrize("study", STUDIES)
def test_no_text_is_clipped_or_overlaps_another(study):
    assert drawn(study)
    for name, figure in drawn(study).items():
        texts, page = Reader(figure).texts(), figure.bbox
        for text, box in texts:
            assert page.contains(*box.min) and page.contains(*box.max), (name, text)
        extents = np.array([box.extents for _, box in texts])
        apart = (extents[:, None, :2] >= extents[None, :, 2:]).any(axis=-1)
        for i, j in combinations(range(len(texts)), 2):
            assert apart[i, j] or apart[j, i], (name, texts[i][0], texts[j][0])


@pytest.mark.parametrize("study", STUDIES)
def test_every_point_lies_within_its_panel(study):
    for name, figure in drawn(study).items():
        for panel in figure.axes:
            for line in (line for line in panel.lines if line.get_marker() != "None"):
                x, y = line.get_xydata()[np.isfinite(line.get_xydata()).all(axis=1)].T
                for values, limits in ((x, panel.get_xlim()), (y, panel.get_ylim())):
                    assert np.all((min(limits) <= values) & (values <= max(limits))), name


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        (
            "rates",
            "loss-loglog loss-linear loss-local-slopes loss-boxes loss-paired loss-time "
            "exhibit-curves exhibit-surfaces",
        ),
        (
            "coverage",
            "estimate-lollipop estimate-bias-nested-loop estimate-coverage-nested-loop "
            "estimate-error-boxes estimate-zip mse-dots mse-paired mse-time",
        ),
        ("tuning", "risk-heat-map"),
        ("lone", "value_of-dots value_of-boxes"),
    ],
)
def test_the_design_chooses_the_figures(study, expected):
    assert list(drawn(study)) == expected.split()


def test_the_log_log_figure_has_the_means_and_both_slopes():
    results, panel = STUDIES["rates"](), drawn("rates")["loss-loglog"].axes[1]
    samples = results.values("loss")
    means = [samples[cell, "slow"].mean() for cell in range(4, 8)]
    points, fitted = lines(panel, "#D55E00")
    assert np.allclose(points.get_xydata(), np.c_[[100, 300, 1000, 3000], means])

    def slope(line):
        return np.polyfit(*np.log(line.get_xydata().T), 1)[0]

    assert slope(fitted) == pytest.approx(slope(points))
    assert [slope(line) for line in panel.lines if line.is_dashed()] == pytest.approx([-1] * 3)


def test_boxes_stand_over_their_levels_and_span_the_quartiles():
    panel = drawn("rates")["loss-boxes"].axes[0]
    assert [label.get_text() for label in panel.get_xticklabels()] == ["100", "300", "1000", "3000"]
    x, y = panel.collections[1].get_paths()[2].vertices[:4].T
    sample = STUDIES["rates"]().values("loss")[2, "slow"]
    assert [x.mean(), y.min(), y.max()] == pytest.approx([2, *np.quantile(sample, [0.25, 0.75])])


def test_a_zip_plot_darkens_the_intervals_that_miss():
    values = STUDIES["coverage"]().values
    misses = abs(values("estimate")[0, "narrow"] - 2) > 1.96 * values("se")[0, "narrow"]
    covering, missing = drawn("coverage")["estimate-zip"].axes[1].lines[:2]
    low, high = missing.get_xdata().reshape(-1, 3).T[:2]
    assert np.all(low * high > 0)
    assert np.nanmax(covering.get_ydata()) == pytest.approx(100 - 100 * misses.mean(), abs=0.5)


def test_a_heat_map_marks_its_minimum():
    panel = drawn("tuning")["risk-heat-map"].axes[0]
    assert panel.lines[0].get_xydata().tolist() == [[2, 1]]  # the ranks of c = 3 and d = 0.2


def test_a_method_keeps_its_colour():
    assert lines(drawn("rates")["loss-linear"].axes[0], "#D55E00")
    assert lines(drawn("rates")["loss-paired"].axes[0], "#D55E00")
    assert not lines(drawn("rates")["loss-paired"].axes[0], "#0072B2")  # the baseline's


def test_names_are_drawn_as_typed():
    legend = drawn("hostile")["up-linear"].legends[0]
    assert [text.get_text() for text in legend.get_texts()] == HOSTILE
    assert not any(text.get_parse_math() for text in legend.get_texts())


def test_the_users_settings_neither_matter_nor_change():
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        text = figures(STUDIES["lone"]())["value_of-dots"].texts[0]
        assert (text.get_usetex(), text.get_size()) == (False, 7.5)
        assert matplotlib.rcParams["font.size"] == 30
