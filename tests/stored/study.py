"""The study behind the stored runs beside this file. Those are never written again."""

import numpy as np

from harness import Curve, Exhibit, Rate, Reference, Study


def picky(x, replicate):
    if replicate == 4:
        raise ValueError("unlucky")
    return x


def score(x, n, replicate):
    return {"loss": (replicate + 1) / n, "estimate": x.mean(), "curve": x[:3]}


study = Study(
    grid={"n": [10, 20, 40], "law": {"normal": np.random.Generator.normal}},
    generate=lambda rng, n, law: law(rng, size=n),
    methods={"sound": lambda x: x, "picky": picky},
    score=score,
    truth=0,
    rates=[Rate("loss", -1)],
    references=[Reference("loss", lambda n: 10.5 / n, method="sound")],
    exhibits=[
        Exhibit(
            "Data", lambda x: Curve(range(10), x), lambda: Curve([0, 9], [0, 0]), where={"n": [10]}
        )
    ],
    replicates=20,
)
