"""The summary in a terminal and in a notebook."""

import io
import subprocess
import sys

import pytest
from report.gallery import STUDIES
from rich.console import Console

from harness.report import notebook_html, print_summary


def printed(study, width=80):
    console = Console(file=io.StringIO(), width=width, height=24)
    print_summary(STUDIES[study](), console)
    return console.file.getvalue().splitlines()


@pytest.mark.parametrize("width", [50, 80, 120])
@pytest.mark.parametrize("study", STUDIES)
def test_the_summary_fits_a_screen(study, width):
    lines = printed(study, width)
    assert 4 < len(lines) < 24
    assert max(map(len, lines)) <= width


def test_slopes_stand_beside_theory_and_what_is_left_out_is_counted():
    words = [line.split() for line in printed("rates")]
    assert ["loss", "law=normal", "fast", "−1", "−1.000", "(0.014)", "matches"] in words
    assert "17 of 400 cells" in printed("sprawling")[2]


def test_a_notebook_gets_escaped_tables():
    page = notebook_html(STUDIES["hostile"]())
    assert page.count("<table>") == 2
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "<b>x" not in page


def test_the_summary_loads_neither_matplotlib_nor_jinja():
    code = "import sys, harness.report.digest; print({'matplotlib', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
