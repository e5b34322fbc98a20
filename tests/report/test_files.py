"""What a report holds, and how it treats its folder."""

import csv
import html
import re
import shutil

import numpy as np
import pytest
import synthetic
from report.gallery import HOSTILE, STUDIES

from harness import StudyError
from harness.report import findings, notebook_html, tables, write_report
from harness.report.view import View


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def said(study):
    return [s for finding in findings.findings(View(STUDIES[study]())) for s in finding.sentences]


def test_findings_give_verdicts_winners_and_failures():
    sentences = said("rates")
    assert sentences[0].startswith("Matches the claimed −1 for fast: slopes −1.000 to −0.957")
    assert sentences[1].startswith("Slower than the claimed −1 for slow and twin")
    assert {"Lowest for fast in all 8 cells.", "No replicate failed."} < set(sentences)
    failed = "fragile failed in 80 of 1,600 replicates, in 2 of 4 cells, where shape = skewed."
    assert failed in said("coverage")
    assert "Lowest at c = 3, d = 0.2." in said("tuning")
    assert "loss is missing, NaN or infinite in 20 results of ok and zero." in said("broken")


def test_bold_needs_a_paired_test_and_failures_are_shown():
    (clear,) = tables.means(View(STUDIES["rates"]()), "loss")
    assert [all(entry.bold for entry in c.entries) for c in clear.columns[:2]] == [True, False]
    tied, _ = tables.means(View(STUDIES["coverage"]()), "mse")
    assert "**" not in tied.markdown()
    assert [entry.failed for entry in tied.columns[2].entries] == [0, 0, 40, 40]
    assert tied.markdown().count(r"\[40 failed\]") == 2


def test_a_measure_counts_the_estimates_that_lack_an_interval():
    design = synthetic.design({"n": [1]}, ["a"], 8, truth=[0.0])
    rows = {"estimate": np.arange(8), "se": [9] * 5 + [np.nan] * 3}
    table = tables.measures(View(synthetic.results(design, lambda *_: rows)), "estimate", [0])
    failed = {column.title: column.entries[0].failed for column in table.columns}
    assert (failed["Bias"], failed["Coverage"]) == (0, 3)


def test_two_claims_about_one_curve_are_told_apart():
    cells = [{"n": n} for n in (10, 100, 1000)]
    claims = [synthetic.claim(cells, "loss", -1, log_power=power) for power in (0, 1)]
    design = synthetic.design({"n": [10, 100, 1000]}, ["a"], 50, claims=claims)
    noise = np.linspace(0.9, 1.1, 50)
    view = View(synthetic.results(design, lambda cell, _: {"loss": noise / cell["n"]}))
    plain, logged = (tables.rates(view, family) for family in view.families)
    assert "matches" in plain.markdown() and "log factor" not in plain.caption
    assert "faster" in logged.markdown() and "(claim 2)" in logged.caption
    assert notebook_html(view.results).count("log^1") == 1


def test_identical_methods_and_identical_replicates_are_pointed_out():
    values = {"a": np.arange(5), "b": np.arange(5), "c": np.full(5, 0.3), "zero": np.zeros(5)}
    design = synthetic.design({"n": [1, 2]}, list(values), 5)
    view = View(synthetic.results(design, lambda _, method: {"x": values[method]}))
    alike, twins = findings.suspicions(view)
    assert alike.startswith("Every replicate of c is alike")
    assert twins == "The results of a and b are identical throughout."
    assert not any(any(findings.suspicions(View(study()))) for study in STUDIES.values())


def test_an_unfinished_run_says_so_first(written):
    notice = "This run is unfinished: 93 of 120 results are in"
    assert notice in (written("broken") / "report.md").read_text("utf-8").splitlines()[2]
    page = (written("broken") / "index.html").read_text("utf-8")
    assert page.index(notice) < page.index("<h1>")
    assert "unfinished" not in (written("rates") / "index.html").read_text("utf-8")


def test_csv_files_hold_the_analysis_exactly_and_the_tables_rounded(written):
    folder, summary = written("rates"), STUDIES["rates"]().summary()
    exact = read_csv(folder / "summary.csv")
    assert [float(row["mean"]) for row in exact] == summary["mean"].to_pylist()
    for row, full in zip(read_csv(folder / "tables/loss-means.csv"), exact[::3], strict=True):
        assert float(row["fast"]) == pytest.approx(float(full["mean"]), abs=float(full["mcse"]) / 5)
    assert len(read_csv(folder / "rates.csv")) == 6
    assert not (folder / "measures.csv").exists()
    assert (written("broken") / "measures.csv").exists()


def test_markdown_links_only_its_pictures_and_the_page_nothing(written):
    folder = written("rates")
    links = re.findall(r"\]\((.*?)\)", (folder / "report.md").read_text("utf-8"))
    assert {folder / link for link in links} == set(folder.glob("figures/*.png"))
    assert all((folder / link).with_suffix(".pdf").exists() for link in links)
    targets = re.findall(r'(?:src|href)="(.)', (folder / "index.html").read_text("utf-8"))
    assert set(targets) == {"#", "d"}  # anchors and data: URLs


def test_names_stay_text_and_inside_the_folder(written):
    folder = written("hostile")
    assert list(folder.parent.iterdir()) == [folder]
    page = (folder / "index.html").read_text("utf-8")
    assert "<b>x</b>" not in page and "<i>" not in page
    assert all(f">{name}</td>" in html.unescape(page) for name in HOSTILE)
    for path in folder.rglob("*.csv"):
        assert not re.search(r'(^|,)"?=', path.read_text("utf-8"), re.MULTILINE), path


def test_rebuilding_removes_our_old_files_and_keeps_the_users(written, tmp_path):
    folder = shutil.copytree(written("rates"), tmp_path / "report")
    (folder / "figures/mine.png").write_text("mine")
    (tmp_path / "outside.txt").write_text("mine")
    with (folder / ".ratebench-report").open("a") as manifest:
        manifest.write("../outside.txt\n")
    write_report(STUDIES["lone"](), folder)
    assert (tmp_path / "outside.txt").exists()
    (folder / "figures/mine.png").unlink()
    assert contents(folder) == contents(written("lone"))  # byte for byte, PDF files too


def test_a_file_or_folder_that_is_not_ours_is_refused(written, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(StudyError, match="holds no report"):
        write_report(STUDIES["lone"](), tmp_path)
    folder = shutil.copytree(written("lone"), tmp_path / "report")
    (folder / "figures/risk-heat-map.png").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(StudyError, match="not the report's own"):
        write_report(STUDIES["tuning"](), folder)
    assert contents(tmp_path) == before


def test_a_copy_without_its_study_gives_the_same_report(project):
    project.study("""
        study = Study(
            grid={"n": [10]},
            generate=lambda rng, n: rng.normal(size=n),
            methods={"mean": lambda x: {"hit": x.mean() > 0}},
            exhibits=[Exhibit("Line", truth=lambda: Curve([0, 1], [0, 1]))],
            replicates=20,
        )
    """)
    project.call("run", "study.py", "--workers", 1)
    original = contents(project.out / "report")
    shutil.rmtree(project.out / "report")
    (project.folder / "study.py").unlink()
    copy = project.out.rename(project.folder / "copy")
    project.call("report", copy)
    assert contents(copy / "report") == original

    shutil.copy(copy / "results.parquet", project.folder / "lone.parquet")
    project.call("report", "lone.parquet", "-o", "lone")
    lone = contents(project.folder / "lone")
    assert {path.stem for path in original.keys() - lone.keys()} == {"exhibit-line"}
    assert all(lone[path] == original[path] for path in lone if path.parent.name == "tables")
