"""What counts as a change to the user's code."""

import itertools
import sys
from pathlib import Path
from types import ModuleType

import pytest

from harness.usercode.fingerprint import Fingerprint
from harness.usercode.origin import Origins

SOURCE = '''
import dataclasses, enum, functools, pathlib, re, threading
import numpy as np
from scipy import stats

SCALE, UNUSED = 2, 100
TABLE = {"a": np.arange(3), "b": {"x", "y"}}
LAW, LOCK, RNG = stats.norm(0, 5), threading.Lock(), np.random.default_rng()
LINK, PATTERN = np.sin, re.compile("a+")
DATA = pathlib.Path(__file__).parent / "data.csv"

class Kind(enum.Enum):
    ONE = 11

@dataclasses.dataclass
class Model:
    """A model."""
    width: int = 12

    @property
    def double(self):
        return 2 * self.width

    @staticmethod
    def make():
        return Model(13)

@functools.cache
def cached(k):
    return k + 14 if k else cached(k - 1)

def shifted(by):
    return lambda x: x + by

shift, spare = shifted(15), (lambda x: x + 200)
first, second = (lambda x: x + 16), (lambda x: x + 300)
vectorised = np.vectorize(lambda x: x + 17)
bound = functools.partial(np.quantile, q=0.18)

def method(x, power=19, *, by=20):
    """Fit."""
    total = sum(SCALE * v for v in x)  # a comment
    if total > 21: total = np.mean(x)
    parts = TABLE, LAW, LOCK, RNG, DATA, LINK, PATTERN, Kind, Model.make(), cached(1)
    return parts, shift(x), first(x), vectorised(x), bound(x)
'''
_names = itertools.count()


def fingerprint(source, folder, on_disk=True):
    path = folder / f"version{next(_names)}" / "code.py"
    path.parent.mkdir()
    if on_disk:
        path.write_text(source)
    module = sys.modules[path.parent.name] = ModuleType(path.parent.name)
    module.__file__ = str(path)
    try:
        exec(compile(source, str(path), "exec"), vars(module))
        return Fingerprint(module.method, Origins(), Path(path.parent)).digest
    finally:
        del sys.modules[path.parent.name]


@pytest.mark.parametrize("on_disk", [True, False])
@pytest.mark.parametrize(
    "edit",
    [
        *[(str(number), "99") for number in range(11, 22)],
        ("= 2, 100", "= 2.0, 100"),
        ("arange(3)", "arange(4)"),
        ('"y"', '"z"'),
        ("norm(0, 5)", "norm(0, 6)"),
        ("stats.norm", "stats.laplace"),
        ("data.csv", "other.csv"),
        ("2 * self", "3 * self"),
        ("np.sin", "np.cos"),
        ("a+", "a*"),
        ("np.mean", "np.median"),
        ("np.quantile", "np.percentile"),
        ("total > ", "total >= "),
    ],
)
def test_a_change_of_meaning_counts(edit, on_disk, tmp_path):
    assert edit[0] in SOURCE
    edited = SOURCE.replace(*edit)
    assert fingerprint(edited, tmp_path, on_disk) != fingerprint(SOURCE, tmp_path, on_disk)


@pytest.mark.parametrize(
    "edit",
    [
        ("import numpy", "# a note\n\n\nimport numpy"),
        ("# a comment", ""),
        ('    """Fit."""\n', ""),
        ("A model.", "Another text."),
        ("21: total", "21:\n\n        total"),
        ("sum(SCALE * v for v in x)", "sum(\n        (SCALE*v)\n        for v in x\n    )"),
        ("(x, power=19, *, by=20)", "(x: list, power: int = 19, *, by=20,) -> tuple"),
        ('"a"', "'a'"),
        *[(str(number), "999") for number in (100, 200, 300)],
    ],
)
def test_layout_and_unused_code_do_not(edit, tmp_path):
    assert edit[0] in SOURCE
    assert fingerprint(SOURCE.replace(*edit), tmp_path) == fingerprint(SOURCE, tmp_path)
