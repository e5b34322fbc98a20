"""What a run gives back: its rows, their analysis and their report."""

from harness.rows import Rows


class Results(Rows):
    """A study's rows, with the tables and the report that follow from them."""
