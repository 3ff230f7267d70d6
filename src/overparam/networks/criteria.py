"""A network's two losses at each row, with their first and second derivatives in its outputs.

Outputs and labels are (…, rows, outputs). Under the log loss the outputs are logits, and the labels are one-hot; or,
for two classes, there is one logit, and the label is 0 or 1.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from overparam.errors import InputError


class Criterion(ABC):
    @abstractmethod
    def of(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """(…, rows)."""

    @abstractmethod
    def slope(self, outputs: Tensor, labels: Tensor) -> Tensor: ...

    @abstractmethod
    def roots(self, outputs: Tensor) -> Tensor | None:
        """(rows, ranks, outputs): for each row an S whose SᵀS is the second derivative. None is the identity."""

    @abstractmethod
    def labels(self, y: Any, outputs: int) -> Tensor:
        """A user's `y` for a module with that many outputs."""


class Squared(Criterion):
    """½‖y − ŷ‖²."""

    def of(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return torch.sum((outputs - labels) ** 2, dim=-1) / 2

    def slope(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return outputs - labels

    def roots(self, outputs: Tensor) -> None:
        return None

    def labels(self, y: Any, outputs: int) -> Tensor:
        values = _as_array(y)
        if values.dtype.kind not in "biuf" or values[0].size != outputs:
            raise InputError(
                f"The module gives {outputs} outputs a row, but y has {values[0].size}, of the type {values.dtype}. "
                "For class labels give loss='log'."
            )
        return torch.tensor(values.reshape(len(values), -1).astype(float))


class CrossEntropy(Criterion):
    """−log p(y), where p is the softmax of the logits, or the sigmoid of a single one."""

    def of(self, outputs: Tensor, labels: Tensor) -> Tensor:
        if outputs.shape[-1] == 1:
            return -torch.nn.functional.logsigmoid(outputs * (2 * labels - 1))[..., 0]
        return -torch.sum(labels * outputs.log_softmax(dim=-1), dim=-1)

    def slope(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs.sigmoid() if outputs.shape[-1] == 1 else outputs.softmax(dim=-1)) - labels

    def roots(self, outputs: Tensor) -> Tensor:
        """diag(p) − ppᵀ has one rank less than there are classes, since a shift of all the logits changes nothing."""
        if outputs.shape[-1] == 1:
            return torch.sqrt(outputs.sigmoid() * (-outputs).sigmoid())[..., None]
        chances = outputs.double().softmax(dim=-1)
        products = chances[:, :, None] * chances[:, None] * (1 - torch.eye(chances.shape[1]).to(chances))
        values, vectors = torch.linalg.eigh(torch.diag_embed(products.sum(dim=-1)) - products)
        return (vectors * values.clamp(min=0).sqrt()[:, None]).mT[:, 1:].to(outputs)

    def labels(self, y: Any, outputs: int) -> Tensor:
        """Whole numbers from 0 are the places of their logits. Any other labels take those places in sorted order."""
        values, classes = _as_array(y), max(outputs, 2)
        if values.ndim == 2 and values.shape[1] == outputs > 1 and values.dtype.kind in "biuf":
            if values.min() < 0 or not np.allclose(values.sum(axis=1), 1):
                raise InputError("y has a column for each class, so each of its rows must be chances that sum to 1.")
            return torch.tensor(values.astype(float))
        distinct, codes = np.unique(values, return_inverse=True)
        if values.dtype.kind in "biuf" and np.isin(distinct, range(classes)).all():
            codes = values.astype(int)
        elif len(distinct) != classes:
            raise InputError(
                f"The module's logits are for {classes} classes, but y has {len(distinct):,} different values."
            )
        if codes.size != len(values):
            raise InputError(f"y has the shape {values.shape}. Give one class label for each row.")
        return torch.tensor(np.eye(classes)[codes.ravel()][:, -outputs:])


CRITERIA = {"squared": Squared(), "log": CrossEntropy()}


def _as_array(y: Any) -> np.ndarray:
    values = np.atleast_1d(y.detach().cpu().numpy() if isinstance(y, Tensor) else np.asarray(y))
    if not len(values):
        raise InputError("y is empty.")
    return values
