"""The calls that made the stored checkpoints of tables, and their results. Each gives its verb's arguments."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import overparam as op

ROWS = np.arange(200)
# No random generator is used, so that no library's version can change these tables.
X = np.column_stack([(ROWS * step % 211) / 211 for step in (37, 89, 130)])
Y = X[:, 0] - X[:, 1] + (ROWS**2 % 17) / 40


def features():
    return (op.RandomFeatures(), op.Data(X, Y)), {"samples": [30, 120], "width": 10, "rounds": 2}


def estimator():
    frame = pd.DataFrame(X, columns=list("abc")).assign(kind=np.where(ROWS % 3, "one", "other"))
    return (Ridge(), op.Data(frame, Y)), {"rounds": 2}


def gaps():
    missing = ROWS % 4 == 0
    data = op.Data(np.where(missing[:, None], np.nan, X), Y + 3 * missing)
    return (HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=2), data), {"rounds": 2}


def groups():
    data = op.Data(X[ROWS // 5] + X / 100, Y[ROWS // 5], groups=ROWS // 5)
    return (op.RandomFeatures(), data), {"width": 100, "ridge": "best", "rounds": 2}


def repeats():
    same = ROWS % 3 == 0
    return (op.Linear(), op.Data(np.where(same[:, None], 0.5, X), np.where(same, 0.0, Y))), {"samples": 20, "rounds": 2}


def comparison():
    return ({"linear": op.Linear(), "ridge": Ridge()}, op.Data(X[:60], Y[:60])), {"scoring": "r2", "rounds": 2}
