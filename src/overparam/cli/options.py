"""The groups of options that commands share. Their docstrings are the help text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

Numbers = Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="VALUES")]
"""`64,128`, or the geometric range `64:4096:20`."""


@Parameter(name="*", group="Student")
@dataclass(frozen=True)
class StudentOptions:
    student: str = "random-features"
    """random-features, linear, neural-tangent or kernel; scikit-learn's random-forest, extra-trees, gradient-boosting,
    tree, knn, lasso, svr or logistic; or your own estimator, as my_module:model."""
    param: list[str] | None = None
    """A scikit-learn student's own parameter, as max_depth=4, or max_depth=2,4,None to sweep it. May be repeated."""
    activation: str | None = None
    """relu (the default), leaky-relu, tanh, erf, sigmoid, softplus, gelu, silu, sign, abs, square, cos or linear."""
    gaussian_equivalent: bool | None = None
    """Swap the random features' activation for its linear part plus noise."""
    layers: Literal["both", "first"] | None = None
    """The layers that the tangent model linearises. [default: both]"""
    kernel: Literal["rbf", "laplace"] | None = None
    """The kernel student's function. [default: rbf]"""
    length: float | None = None
    """Its length scale. Two rows are about 1.4 apart. [default: 1]"""
    members: int | None = None
    """Average this many fits of the student, each with its own random weights."""
    share: float | None = None
    """The share of the training rows that each of those fits is given. [default: 1]"""
    intercept: Annotated[bool | None, Parameter(negative="--no-intercept")] = None
    """Fit an unpenalised intercept. By default there is one on a table and none on a teacher."""


@Parameter(name="*", group="Student")
@dataclass(frozen=True)
class RivalOptions(StudentOptions):
    student: list[str] | None = None  # type: ignore[assignment]
    """Once for each model: linear, random-features, neural-tangent or kernel; scikit-learn's random-forest,
    extra-trees, gradient-boosting, tree, knn, lasso, svr or logistic; or your own estimator, as my_module:model."""


@Parameter(name="*", group="Student")
@dataclass(frozen=True)
class ReportedOptions(StudentOptions):
    student: str | None = None  # type: ignore[assignment]
    """linear, random-features, neural-tangent or kernel; scikit-learn's random-forest, extra-trees, gradient-boosting,
    tree, knn, lasso, svr or logistic; or your own estimator, as my_module:model. [default: the best of a linear model,
    gradient boosting and random features]"""


@Parameter(name="*", group="Report")
@dataclass(frozen=True)
class ReportOptions:
    loss: Literal["squared", "log"] | None = None
    """The loss that is split, and that ranks the actions. log needs class labels. [default: squared]"""
    scoring: list[str] | None = None
    """scikit-learn's scorers to add, such as f1 or neg_mean_absolute_error."""
    by: list[str] | None = None
    """Columns to give the error for each slice of. [default: search for the worst slices]"""
    goal: float | None = None
    """Also say how many rows this error would need: an RMSE, or the loss for class labels."""
    actions: Annotated[bool, Parameter(negative="--no-actions")] = True
    """Search for changes that would help."""
    budget: float | None = None
    """The seconds that the report may take. It then uses as many rows, and tries as many changes, as fit."""
    seed: int = 0
    """One seed gives one result, unless there is a budget."""
    workers: int | None = None
    """Processes to use. [default: all cores]"""


@Parameter(name="*", group="Teacher (when there is no FILE)")
@dataclass(frozen=True)
class TeacherOptions:
    teacher: str | None = None
    """The teacher's function: linear (the default), or any activation."""
    features: Numbers = None
    """Input columns. [default: 128]"""
    signal: Numbers = None
    """Variance of the labels' linear part. [default: 1]"""
    noise: Numbers = None
    """Variance of the label noise. [default: 0.1]"""
    input_decay: float | None = None
    """Give input column i the variance i to the power minus this."""
    coefficient_decay: float | None = None
    """The same for the variance of its coefficient."""
    test_decay: float | None = None
    """The same for the variance of the test inputs' column i, if it is not that in training."""
    inputs: Literal["gaussian", "sphere"] | None = None
    """How inputs and random weights are drawn."""
    labels: Literal["numbers", "sign"] | None = None
    """sign makes two classes, which linear and random-features then fit with the logistic loss."""


@Parameter(name="*", group="Table (with a FILE)")
@dataclass(frozen=True)
class TableOptions:
    target: str | None = None
    """The column to predict: its name, or its position from 0."""
    drop: list[str] | None = None
    """Columns to leave out, with commas between them."""
    groups: str | None = None
    """A column whose equal values stay on one side of every split."""
    times: list[str] | None = None
    """A column that orders the rows in time, or several such as year,month,day. The latest fifth is then tested on."""
    weights: str | None = None
    """A column that says how much each row counts."""
    copies: Annotated[bool | None, Parameter(negative="--no-copies")] = None
    """Whether repeated rows are copies, which stay on one side of every split. [default: only if they plainly are]"""
    text: list[str] | None = None
    """Columns that hold categories although they look like numbers."""
    keep: list[str] | None = None
    """Columns that are inputs although they look like identifiers."""
    gaps: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    """What the file writes for a missing value, such as -999, besides the usual markers. Repeat it for several."""
    skip_broken: bool | None = None
    """Leave out rows that have the wrong number of fields or a stray cell."""
    sheet: str | None = None
    """The sheet of a workbook, or the file in a zip archive."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether the first row names the columns, if that is not found."""
    scale: Literal["columns", "overall", "none"] | None = None
    """Give each column the same variance (the default), scale them together, or leave them."""
    separator: str | None = None
    """The character between fields, if it is not found."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, if the file leaves it open."""
    dayfirst: Annotated[bool | None, Parameter(negative="--monthfirst")] = None
    """Whether 01/02/2024 is in February, if the file leaves it open."""
    yearfirst: bool | None = None
    """Read 24-01-02 as a date in 2024."""
    encoding: str | None = None
    """The text encoding, if it is not found."""


@Parameter(name="*", group="Measurement")
@dataclass(frozen=True)
class RunOptions:
    include: list[str] | None = None
    """More quantities: susceptibilities, averages, conventions, anova, label_parts, weakest_direction or rows."""
    loss: Literal["squared", "log"] | None = None
    """The loss of the errors and their split. log needs class labels. [default: squared]"""
    scoring: list[str] | None = None
    """scikit-learn's scorers to add, such as roc_auc,f1 or neg_mean_absolute_error."""
    rtol: float | None = None
    """The relative Monte Carlo error to aim for. [default: 0.01; on a table, what its curve or size calls for]"""
    rounds: int | None = None
    """Run exactly this many rounds instead."""
    max_rounds: int | None = None
    """The most rounds for one point."""
    seed: int = 0
    """One seed gives one result."""
    workers: int | None = None
    """Processes to use. [default: all cores]"""
    scheduler: str | None = None
    """Run on the Dask cluster at this address instead."""
    device: str = "cpu"
    """cpu, or cuda for PyTorch on a GPU."""
    checkpoint: Path | None = None
    """Keep finished rounds in this file, and go on from those it holds."""
