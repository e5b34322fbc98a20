"""A quick version of benchmarks/calibration.py.

Over 1,000 trials a true 95% has a standard error of 0.7, so 92.5 to 97 spans about three each way.
"""

import runpy
from pathlib import Path

import pytest

CALIBRATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))


@pytest.mark.parametrize(("case", "count"), [("CHI", 30), ("LOG", 30), ("LOG", 1000)])
def test_intervals_cover_and_false_findings_are_rare(case, count):
    found = CALIBRATION["calibrate"](CALIBRATION[case], count, trials=1000)
    for interval in ("Slope", "Slope difference", "Ratio", "Difference"):
        assert 92.5 <= found[interval] <= 97
    assert found["False `bends`"] <= 2
    assert found["False winner"] <= 7.5


def test_a_mean_is_covered_after_stopping_at_a_precision():
    coverage, _, rounds = CALIBRATION["calibrate_stopping"](CALIBRATION["log_normal"], 0.02, 1000)
    assert 92.5 <= coverage <= 97
    assert rounds < 6
