"""The two ways in which a command ends early, and helpers for messages."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_NUMBER = re.compile(r"\s*(?:[-+]?\d[\w.+-]*[\s,\])]*)+")  # or several, as in an array


class StudyError(ValueError):
    """A mistake in the call or the study. The message names it and its remedy."""


class IncompleteRun(RuntimeError):
    """The run stopped short. What it finished is stored, and the same call resumes it."""


def unknown(kind: str, name: object, known: Iterable[object]) -> StudyError:
    """The error for a name that is none of the `known` ones."""
    names = [str(each) for each in known]
    close = get_close_matches(str(name), names, n=1)
    choices = f"choose from {', '.join(names[:20])}" if names else "this study has none"
    remedy = f"did you mean {close[0]!r}?" if close else f"{choices}."
    return StudyError(f"There is no {kind} {name!r}; {remedy}")


def kind_of(message: str) -> str:
    """What messages have in common when they differ only in their numbers."""
    return _NUMBER.sub("#", message.partition("\n")[0])[:200]
