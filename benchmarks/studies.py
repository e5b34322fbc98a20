"""Studies that measure the harness itself. Run one as `benchmarks/studies.py:NAME`."""

import time

from harness import Rate, Study, batched


def draw(rng, n):
    return rng.standard_normal(n)


def squared_means(x, n):
    return {"all": x.mean() ** 2, "half": x[: n // 2].mean() ** 2}


def squared_means_of_stack(x, n):
    return {"all": x.mean(axis=1) ** 2, "half": x[:, : n // 2].mean(axis=1) ** 2}


@batched
def with_standard_error(x, n):
    return {"estimate": x[:, :n].mean(axis=1), "se": x[:, :n].std(axis=1) / n**0.5}


def spin(x, milliseconds):
    """Keep a core busy, and say from when to when."""
    start = time.time()
    while (end := time.time()) < start + milliseconds / 1000:
        pass
    return {"start": start, "end": end}


def sleep(x, milliseconds):
    start = time.time()
    time.sleep(milliseconds / 1000)
    return {"start": start, "end": time.time()}


# Next to no work, so that the time is the harness's own.
SIZES = {"n": [20, 40, 80, 160]}
mean = Study(grid=SIZES, generate=draw, methods={"mean": squared_means})
mean_batched = Study(
    grid=SIZES, generate=batched(draw), methods={"mean": batched(squared_means_of_stack)}
)
assessed = Study(  # every kind of analysis
    grid=SIZES,
    generate=batched(draw),
    methods={
        "all": with_standard_error,
        "half": batched(lambda x, n: with_standard_error(x, n // 2)),
    },
    truth=0,
    rates=[Rate("mse", -1)],
)
uneven = Study(
    grid={"milliseconds": [0.1, 100, 1, 10]}, generate=lambda rng: 0, methods={"spin": spin}
)
sleeping = Study(grid={"milliseconds": [20]}, generate=lambda rng: 0, methods={"sleep": sleep})
