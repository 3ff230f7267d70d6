"""Numbers with their errors, and how a report writes them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float

    def __str__(self) -> str:
        """The value ± two standard errors, to the digits that those allow."""
        if not 0 < self.se < np.inf:
            return plain(self.value)
        step = int(np.floor(np.log10(max(2 * self.se, 1e-4 * abs(self.value))))) - 1
        if -8 <= step < 12:
            return f"{round(self.value, -step):,.{max(0, -step)}f} ± {round(2 * self.se, -step):,.{max(0, -step)}f}"
        return f"{self.value:.{max(0, int(np.log10(abs(self.value) or 1)) - step)}e} ± {2 * self.se:.1e}"

    def percent(self, sign: str = "") -> str:
        """As a percentage, with a decimal where whole ones would hide it. `sign` "+" shows that it is positive."""
        digits = 1 if 2 * self.se < 0.025 and abs(self.value) < 0.1 else 0
        value = self.value if sign else abs(self.value)
        return f"{value:{sign},.{digits}%} ± {max(2 * self.se, 10.0 ** (-2 - digits)):,.{digits}%}"

    def root(self) -> "Estimate":
        value = np.sqrt(max(self.value, 0))
        return Estimate(value, self.se / (2 * value) if value else 0.0)


def plain(value: float, digits: int = 3) -> str:
    """To that many digits, with no exponent unless it is very large or very small."""
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = digits - 1 - int(np.floor(np.log10(abs(value))))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


@dataclass(frozen=True)
class Units:
    """How a loss is named, and shown in the target's own units.

    Attributes:
        loss: Its name. Gains and the variance's share are shares of it.
        shown: The name of what is shown of it.
        is_rooted: Whether that is its root.
    """

    loss: str
    shown: str
    is_rooted: bool = False

    @classmethod
    def of(cls, loss: str, has_classes: bool) -> "Units":
        if loss == "log":
            return cls("log loss", "log loss")
        return cls("Brier score", "Brier score") if has_classes else cls("squared error", "RMSE", is_rooted=True)

    def estimate(self, loss: Estimate) -> Estimate:
        return loss.root() if self.is_rooted else loss

    def value(self, loss: float) -> str:
        return plain(max(loss, 0) ** 0.5 if self.is_rooted else loss, 4)

    def as_loss(self, shown: float) -> float:
        return shown**2 if self.is_rooted else shown
