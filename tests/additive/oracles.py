"""Slow and direct solutions of the additive criterion, which share no code with the estimator."""

from decimal import Decimal, localcontext

import numpy as np
from scipy import linalg, sparse
from scipy.interpolate import BSpline

NODES, WEIGHTS = np.polynomial.legendre.leggauss(6)


def knots(x, size):
    """Clamped knots at equally spaced ranks of the distinct values, and the degree."""
    values = np.unique(x)
    size = min(size, len(values))
    degree = min(5, size - 1)
    pieces = size - degree
    ranks = [(2 * j * (len(values) - 1) + pieces) // (2 * pieces) for j in range(pieces + 1)]
    return np.pad(values[ranks], degree, mode="edge"), degree


def basis_and_root(x, derivative, size, ridge):
    """The B-splines at x, and their weighted derivatives at quadrature nodes."""
    t, degree = knots(x, size)
    breaks = np.unique(t)
    half = np.diff(breaks)[:, None] / 2
    nodes = (breaks[:-1, None] + half * (NODES + 1)).ravel()
    scale = np.sqrt(half * WEIGHTS).reshape(-1, 1)
    splines = BSpline(t, np.eye(len(t) - degree - 1), degree)
    root = np.vstack([scale * splines(nodes, nu=nu) for nu in [derivative, 0][: 1 + ridge]])
    return BSpline.design_matrix(x, t, degree), root


def stacked_least_squares(x, y, derivatives, penalties, size):
    """The ridge form's components (column, row), by QR on the data's and the penalties' roots."""
    bases, roots = zip(*map(basis_and_root, x.T, derivatives, [size] * 9, [True] * 9), strict=True)
    design = sparse.hstack([*bases, y[:, None]], format="csr") / np.sqrt(len(y))
    triangle = linalg.block_diag(*(np.sqrt(w) * r for w, r in zip(penalties, roots, strict=True)))
    triangle = np.c_[triangle, np.zeros(len(triangle))]
    for start in range(0, len(y), 10_000):
        rows = design[start : start + 10_000].toarray()
        triangle = np.linalg.qr(np.r_[triangle, rows], mode="r")
    solution = linalg.solve_triangular(triangle[:-1, :-1], triangle[:-1, -1])
    parts = np.split(solution, np.cumsum([basis.shape[1] for basis in bases])[:-1])
    return np.array([basis @ part for basis, part in zip(bases, parts, strict=True)])


def gcv_score(x, y, derivatives, penalties, size):
    """n log GCV of the centred form, from the hat matrix."""
    bases, roots = zip(*map(basis_and_root, x.T, derivatives, [size] * 9, [False] * 9), strict=True)
    root = linalg.block_diag(*(np.sqrt(w) * r for w, r in zip(penalties, roots, strict=True)))
    n = len(y)
    q = linalg.orth(np.r_[sparse.hstack(bases).toarray() / np.sqrt(n), root], rcond=1e-14)[:n]
    residual = y - q @ (q.T @ y)
    return n * np.log(np.mean(residual**2) / (1 - np.sum(q**2) / n) ** 2)


def normal_equations_to_200_digits(x, y, derivatives, penalties, size, level):
    """The components (column, row), centred if `level` says so."""
    exact = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])
    with localcontext(prec=200):
        bases, blocks = [], []
        for column, derivative, weight in zip(x.T, derivatives, exact(penalties), strict=True):
            t, degree = knots(column, size)
            t, breaks = exact(t), exact(np.unique(t))
            half = np.diff(breaks)[:, None] / 2
            nodes = (breaks[:-1, None] + half * (exact(NODES) + 1)).ravel()
            scale = (half * exact(WEIGHTS)).reshape(-1, 1)
            orders = [derivative, 0] if level == "ridge" else [derivative]
            at_nodes = [_cox_de_boor(t, degree, nodes, nu) for nu in orders]
            # Without the ridge, dropping one B-spline leaves the constant to the first column.
            keep = slice(1 if bases and level == "centre" else 0, None)
            blocks.append(sum(weight * b.T @ (scale * b) for b in at_nodes)[keep, keep])
            bases.append(_cox_de_boor(t, degree, exact(column), 0)[:, keep])
        design = np.hstack(bases)
        system = design.T @ np.c_[design, exact(y)] / len(y)
        ends = np.cumsum([len(block) for block in blocks])
        for end, block in zip(ends, blocks, strict=True):
            system[end - len(block) : end, end - len(block) : end] += block
        for i in range(len(system)):
            pivot = system[i] / system[i, i]
            system -= system[:, [i]] * pivot
            system[i] = pivot
        parts = np.split(system[:, -1], ends[:-1])
        values = np.array([basis @ part for basis, part in zip(bases, parts, strict=True)])
        return (values - values.mean(axis=1, keepdims=True) * (level == "centre")).astype(float)


def _cox_de_boor(t, degree, points, derivative):
    x = points[:, None]
    inside = (t[:-1] <= x) & ((x < t[1:]) | ((t[1:] == t[-1]) & (t[:-1] < t[1:])))
    b = inside.astype(int).astype(object) * int(derivative <= degree)
    for d in range(1, degree + 1):
        b = b / np.array([span or Decimal(1) for span in t[d:] - t[:-d]])
        if d > degree - derivative:
            b = d * (b[:, :-1] - b[:, 1:])
        else:
            b = (x - t[: -d - 1]) * b[:, :-1] + (t[d + 1 :] - x) * b[:, 1:]
    return b
