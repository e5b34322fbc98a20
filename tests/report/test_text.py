"""Rounding, escaping, and cells in words."""

import csv
import io
import math
from decimal import Decimal

import numpy as np
import pytest
import synthetic
from markdown_it import MarkdownIt
from report.gallery import HOSTILE

from harness.report.escaping import FileNames, markdown
from harness.report.layout import Layout, scatter
from harness.report.rounding import rounded
from harness.report.table import csv_text


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.013712, 0.00094, "0.0137 (0.0009)"),
        (0.013712, 0.00019, "0.01371 (0.00019)"),
        (0.5, 0.0999, "0.50 (0.10)"),
        (-0.0001, 0.05, "0.00 (0.05)"),
        (-12345.6, 432, "−12300 (400)"),
        (1.234e-9, 5e-11, "1.23 (0.05)×10⁻⁹"),
        (6.02e23, 3e21, "6.02 (0.03)×10²³"),
        (1.0, 0.0, "1 (0)"),
        (0.1, 1e-18, "0.1 (0)"),
        (2 / 3, math.nan, "0.6667"),
        (123456.7, math.nan, "123457"),
        (math.nan, 1, "—"),
    ],
)
def test_a_value_is_rounded_to_its_error(value, error, text):
    assert str(rounded(value, error)) == text


def test_rounding_moves_a_value_by_a_fraction_of_its_error_and_keeps_no_more_digits():
    rng = np.random.default_rng(0)
    for power, ratio, draw in rng.uniform([-290, -3, -5], [290, 9, 5], (2000, 3)):
        error, value = 10**power, draw * 10 ** (power + ratio)
        shown, shown_error = map(Decimal, rounded(value, error).fields())
        assert abs(float(shown) - value) <= 0.17 * error
        assert abs(float(shown_error) - error) <= 0.17 * error
        assert len(shown_error.normalize().as_tuple().digits) <= 2


@pytest.mark.parametrize(
    "name", [*HOSTILE, "*a*", "_a_", "a|b", "[a](b)", "`a`", "&amp;", "# a", "1. a", "- a", "---"]
)
def test_markdown_shows_a_name_as_typed(name):
    opening, inline, _ = MarkdownIt("commonmark").parse(markdown(name))
    assert opening.tag == "p"
    assert [(token.type, token.content) for token in inline.children] == [("text", name)]


def test_csv_disarms_formulas_and_leaves_numbers_alone():
    row = ["=1+1", "+a", "-a", "@a", " =a", "-1+1", "-1.5e-7", -2.5, "a,b", None]
    (read,) = csv.reader(io.StringIO(csv_text([row])))
    assert read == ["'=1+1", "'+a", "'-a", "'@a", "' =a", "'-1+1", "-1.5e-7", "-2.5", "a,b", ""]


def test_file_names_are_plain_and_distinct():
    names = list(map(FileNames(), ["../up x", "up x", "UP X", "σ² x", "C:\\a x"]))
    assert names == ["up-x", "up-x-2", "up-x-3", "2-x", "c-a-x"]


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        (lambda law, n: law == "b", "law = b"),
        (lambda law, n: n >= 3, "n ≥ 3"),
        (lambda law, n: law != "b" and 2 <= n <= 3, "law ∈ {a, c} and 2 ≤ n ≤ 3"),
        (lambda law, n: law == "a" or (law, n) == ("b", 1), "law = a, or law = b and n = 1"),
        (lambda law, n: "xabc".index(law) == n, None),
    ],
)
def test_a_set_of_cells_is_put_in_words(chosen, words):
    design = synthetic.design({"law": list("abc"), "n": [1, 2, 3, 4]}, ["m"], 1)
    cells = [i for i, cell in enumerate(design.cells) if chosen(**cell)]
    assert Layout(design).region(cells, range(12)) == words


@pytest.mark.parametrize(
    ("grid", "data", "axis", "tuning"),
    [
        ({"p": range(9), "n": [1, 2]}, ["p", "n"], "n", None),
        ({"p": range(3), "q": range(5)}, ["p", "q"], "q", None),
        ({"p": [1, 2], "law": ["a", "b", "c"]}, ["p", "law"], None, None),
        ({"n": [1, 2], "a": [1, 2], "b": [1, 2, 3]}, ["n"], "n", ("b", "a")),
    ],
)
def test_the_design_chooses_the_axes(grid, data, axis, tuning):
    layout = Layout(synthetic.design(grid, ["m"], 1, data_factors=data))
    assert (layout.axis, layout.tuning) == (axis, tuning)


@pytest.mark.parametrize("period", [2, 3, 4, 5, 6])
def test_a_sample_of_panels_has_every_level_of_the_fastest_factor(period):
    for count in range(3 * period, 400, period):
        shown = scatter(range(count), 12)
        assert len(shown) == min(count, 12)
        assert {index % period for index in shown} == set(range(period))
