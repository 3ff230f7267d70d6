"""A fitted model that is asked about its test rows once, and then answers for any part of them from memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from overparam.numerics import Array

RESPONSES = ("predict", "predict_proba", "predict_log_proba", "decision_function")


class Replay(BaseEstimator):
    """What a scorer is given in place of the estimator. All else that it asks for comes from the `model`.

    Args:
        model: Takes rows of the user's own type. It is None if the `answers` are all that there is.
        X: The rows that it is being asked about.
        answers: By the name of a method, its answer for all the test rows. It fills in as methods are called.
        classes: For a classifier, the labels that its columns of scores stand for.
        part: Which of the test rows `X` holds, and all of those rows, if it is not the whole.
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        answers: dict[str, Array],
        classes: Array | None,
        part: tuple[Array, Any] | None = None,
    ) -> None:
        self.model, self.X, self.answers, self.classes, self.part = model, X, answers, classes, part

    def on(self, places: Array, X: Any) -> "Replay":
        """For the test rows at these `places`, which `X` holds."""
        return Replay(self.model, X, self.answers, self.classes, (places, self.X))

    @property
    def classes_(self) -> Array:
        if self.classes is None:
            raise AttributeError("classes_")
        return self.classes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "answers" not in vars(self):
            raise AttributeError(name)
        method = None if name in self.answers and self.model is None else getattr(self.model, name)
        return self._remembering(name, method) if name in RESPONSES else method

    def _remembering(self, name: str, method: Any) -> Callable[[Any], Any]:
        places, whole = self.part or (slice(None), self.X)

        def respond(X: Any) -> Any:
            if X is not self.X:
                if method is None:
                    raise TypeError("a built-in student can be scored only on the rows that the scorer is given")
                return method(X)
            if name not in self.answers:
                self.answers[name] = np.asarray(method(whole))
            return self.answers[name][places]

        respond.__name__ = name  # scikit-learn tells the kinds of response apart by this
        return respond
