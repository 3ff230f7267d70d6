"""`read_checkpoint`: what a checkpoint holds, without the call that made it."""

from contextlib import closing
from os import PathLike
from pathlib import Path

import pandas as pd

from overparam.errors import InputError
from overparam.experiments.checkpoint import Checkpoint
from overparam.problem.quantities import quantity


def read_checkpoint(path: str | PathLike[str]) -> pd.DataFrame:
    """Every stored round's estimates, from a checkpoint of any release. The file is not changed.

    Repeating the call that made a checkpoint is the usual way to its result. This one needs neither the model nor the
    data.

    Returns:
        A row for each round of each point, with a column for each quantity. Points that share their draws make an
        `experiment`, and are numbered within it in the grid's order. The `phase` "pilot" does not count towards a
        result. `attrs["overparam"]` describes the call, in JSON.
    """
    with closing(Checkpoint(Path(path).expanduser())) as checkpoint:
        if checkpoint.stored is None:
            raise InputError(f"checkpoint {path} does not exist, or is empty.")
        records = [
            pd.DataFrame({**key, "point": points} | {k: v for k, v in values.items() if quantity(k).is_reported})
            for key, points, values in checkpoint.contents()
        ]
    frame = pd.concat(records, ignore_index=True) if records else pd.DataFrame()
    frame.attrs["overparam"] = checkpoint.stored.description
    return frame
