"""The example tables, which come through scikit-learn."""

import pandas as pd

from overparam.errors import InputError, unknown

EXAMPLES = ("diabetes", "digits", "mnist")


def load_example(name: str) -> tuple[pd.DataFrame, pd.Series, str]:
    """The inputs, the target, and the scaling that suits them."""
    if name not in EXAMPLES:
        raise unknown("name", name, EXAMPLES)
    from sklearn import datasets

    if name == "diabetes":
        inputs, target = datasets.load_diabetes(return_X_y=True, as_frame=True)
        return inputs, target, "columns"
    if name == "digits":
        inputs, target = datasets.load_digits(return_X_y=True, as_frame=True)
    else:
        try:
            inputs, target = datasets.fetch_openml("mnist_784", version=1, return_X_y=True, n_retries=1)
        except OSError as error:
            raise InputError(
                f"'mnist' could not be fetched from OpenML ({error}). 'digits' needs no network."
            ) from error
    return inputs, target.astype("category"), "overall"
