"""A matrix of features that is held whole if it is small, and made in blocks if it is not."""

from collections.abc import Callable, Iterator
from functools import cached_property

from overparam.numerics import Array
from overparam.numerics.memory import BATCH


class Columns:
    """The first `width` features of `rows` inputs. `make(span)` gives those in a slice, as (features, rows)."""

    def __init__(self, make: Callable[[slice], Array], rows: int, width: int) -> None:
        self.make, self.rows, self.width = make, rows, width

    def leading(self, width: int) -> "Columns":
        return Columns(self.make, self.rows, width)

    @cached_property
    def _whole(self) -> Array:
        return self.make(slice(0, self.width))

    def __getitem__(self, span: slice) -> Array:
        span = slice(span.start or 0, span.stop)
        return self._whole[span] if self.rows * self.width <= BATCH else self.make(span)


def spans(start: int, stop: int, rows: int) -> Iterator[slice]:
    """Cut the features from `start` to `stop` into blocks that fit the batch size at this many rows."""
    step = max(BATCH // rows, 256)
    return (slice(first, min(first + step, stop)) for first in range(start, stop, step))
