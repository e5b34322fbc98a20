"""The report in the programs that read it: Chromium and LaTeX."""

import html
import json
import os
import re
import shutil
import subprocess
from unicodedata import normalize

import pytest
from report.gallery import HOSTILE, STUDIES

from harness.report import booktabs, tables
from harness.report.table import Column, Table
from harness.report.view import View

# Headless Chromium has no window as narrow as a phone, so each width is a frame.
FRAMES = """<!doctype html><meta charset="utf-8"><body>{frames}<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({{contentDocument: page}}) => ({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    scrolling: [...page.querySelectorAll(".scroll")].some(t => t.scrollWidth > t.clientWidth),
    pictures: [...page.images].map(image => image.naturalWidth > 0),
    title: page.querySelector("h1").innerText,
  }})))
</script>"""


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def test_chromium_shows_the_whole_page_on_a_laptop_and_a_phone(written, tmp_path):
    folder = written("hostile")
    source = html.escape((folder / "index.html").read_text("utf-8"))
    frames = "".join(
        f'<iframe width="{width}" srcdoc="{source}"></iframe>' for width in (1280, 360)
    )
    (tmp_path / "frames.html").write_text(FRAMES.format(frames=frames), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [program("chromium"), *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "frames.html").as_uri()]
    page = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    laptop, phone = json.loads(html.unescape(re.search(r"<pre>(\[.*\])</pre>", page)[1]))
    for seen in (laptop, phone):
        assert (seen["overflow"], seen["title"]) == (0, "<b>x</b>")
        assert seen["pictures"] == [True] * len(list(folder.glob("figures/*.png")))
    assert not laptop["scrolling"]


@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
def test_latex_sets_names_as_typed_within_the_margins(engine, tmp_path):
    names = [*HOSTILE, "[a]", "*a", "a--b", "{a}#", "a|b", "it's", "naïve", "a^b~c"]
    found = [Table("names", "50% & more", [], [Column.of("Name", names)])]
    for study, metric in (("wordy", "mse"), ("crowded", "mse"), ("sprawling", "power")):
        found += tables.means(View(STUDIES[study]()), metric)
    for number, table in enumerate(found):
        (tmp_path / f"t{number}.tex").write_text(booktabs.booktabs(table), "utf-8")
    document = booktabs.document([f"t{number}" for number in range(len(found))])
    (tmp_path / "all.tex").write_text(document)
    command = [program(engine), "-interaction=nonstopmode", "all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    log = (tmp_path / "all.log").read_text(errors="replace")
    assert done.returncode == 0, log
    assert not re.findall("Overfull.*|Missing character.*|Float too large.*", log)
    command = [program("pdftotext"), "-l", "1", "all.pdf", "-"]
    text = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8").replace(" ", "")
    # pdfTeX's raised 2 is read back as a plain one.
    typed = [normalize("NFKC", name).replace(" ", "") for name in names]
    assert [name for name in typed if name not in normalize("NFKC", text)] == []
