"""The key under which rows are stored."""

from dataclasses import dataclass
from functools import cached_property

from harness.design import Cell, identity
from harness.usercode.digest import digest


@dataclass(frozen=True)
class Series:
    """The replicates of one method at one setting, as made by one version of the code."""

    method: str
    cell: Cell  # only the factors that the method's rows can depend on
    marks: dict[str, str]  # fingerprints of the seed, the functions, the levels and the setup
    epoch: int = 0  # rises when a replay finds a change that no fingerprint saw

    @cached_property
    def place(self) -> str:
        """What the series is of, whatever the code."""
        return digest(self.method, *sorted(f"{f}={identity(v)}" for f, v in self.cell.items()))

    @cached_property
    def recipe(self) -> str:
        """The code, whatever the cell. A recipe's series change epoch together."""
        code = ("seed", "generate", "score", "method", "strict")
        return digest(self.method, *(self.marks[mark] for mark in code if mark in self.marks))

    @cached_property
    def key(self) -> str:
        marks = digest(self.place, self.recipe, self.marks["levels"], self.marks["setup"])
        return f"{marks}-{self.epoch}"
