"""Work through a stack in pieces that bound the memory and stay in the processor's cache."""

from collections.abc import Iterator

CHUNK_FLOATS = 2**17


def chunks(count: int, floats_each: int) -> Iterator[slice]:
    """Cover `range(count)` with slices, when an item needs `floats_each` of working memory."""
    step = max(1, CHUNK_FLOATS // floats_each)
    return (slice(start, start + step) for start in range(0, count, step))
