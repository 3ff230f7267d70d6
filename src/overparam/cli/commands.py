"""Each command's signature and help. The work is in a module of its own, imported when it runs."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from overparam.cli.options import (
    Numbers,
    ReportedOptions,
    ReportOptions,
    RivalOptions,
    RunOptions,
    StudentOptions,
    TableOptions,
    TeacherOptions,
)
from overparam.papers import FIGURES

_STUDENT, _TEACHER, _TABLE, _RUN = StudentOptions(), TeacherOptions(), TableOptions(), RunOptions()
_RIVALS, _REPORTED, _REPORT = RivalOptions(), ReportedOptions(), ReportOptions()


def curve(
    file: Path | None = None,
    /,
    *,
    samples: Numbers = None,
    width: Numbers = None,
    ridge: Numbers = None,
    training_time: Numbers = None,
    label_noise: Numbers = None,
    against: list[str] | None = None,
    limit: bool = False,
    out: Path | None = None,
    plot: Path | None = None,
    student: StudentOptions = _STUDENT,
    teacher: TeacherOptions = _TEACHER,
    table: TableOptions = _TABLE,
    run: RunOptions = _RUN,
) -> None:
    """Print and draw the errors, bias and variance through the interpolation threshold.

    With no FILE: theory beside measurement, by default for the model in Fig. 3a-b of Rocks and Mehta.
    With a FILE: measured on that table, with no ridge and with the best one.
    VALUES are a number, a list such as 64,128, or a geometric range such as 64:4096:20.

    Args:
        file: A CSV, workbook, Parquet or ARFF file; or the example diabetes, digits or mnist.
        samples: Training rows. [default: 512, or 40% of a smaller table]
        width: The student's features; inf is the kernel limit. [default: crowded round the threshold]
        ridge: The penalty, or best. [default: 1e-6, or 0,best on a table; the log loss takes 0.001 for 1e-6 and 0]
        training_time: Train a built-in student by gradient flow, and stop it then. The ridge is then 0 by default.
        label_noise: The share of the training rows whose class is swapped at random.
        against: Add each point's paired difference from the one with this value, as samples=100 or max_depth=4.
        limit: Show the papers' limit of large sizes, even where there is a theory for the sizes in hand.
        out: Save the numbers as .csv, .json or .nc.
        plot: Save the picture as .png, .pdf or .svg. [default: curve.png, numbered if that exists]
    """
    from overparam.cli.curve import run_curve

    run_curve(
        file,
        {
            "samples": samples,
            "width": width,
            "ridge": ridge,
            "training_time": training_time,
            "label_noise": label_noise,
        },
        against,
        limit,
        out,
        plot,
        student,
        teacher,
        table,
        run,
    )


def compare(
    file: Path,
    /,
    *,
    samples: Numbers = None,
    width: Numbers = None,
    ridge: Numbers = None,
    out: Path | None = None,
    plot: Path | None = None,
    students: RivalOptions = _RIVALS,
    table: TableOptions = _TABLE,
    run: RunOptions = _RUN,
) -> None:
    """Say which model is better on your table, and by how much.

    All are trained and tested on the same rows, so that the differences are surer than the errors themselves.

    Args:
        file: A CSV, workbook, Parquet or ARFF file; or the example diabetes, digits or mnist.
        samples: Training rows. Bias and variance need 40% of the table at most. [default: 80% of it]
        width: The features of the students that have a width. [default: 1024, or all columns for the linear student]
        ridge: Their penalty, or best. [default: best, or 0 for the linear student]
        out: Save the numbers as .csv, .json or .nc.
        plot: Save a picture as .png, .pdf or .svg.
    """
    from overparam.cli.compare import run_compare

    run_compare(file, {"samples": samples, "width": width, "ridge": ridge}, out, plot, students, table, run)


def spectrum(
    *,
    samples: int = 512,
    width: int | None = None,
    draws: int = 8,
    seed: int = 0,
    out: Path | None = None,
    plot: Path | None = None,
    student: StudentOptions = _STUDENT,
    teacher: TeacherOptions = _TEACHER,
) -> None:
    """Draw the limiting law of the eigenvalues of ZᵀZ over a histogram of sampled ones.

    Args:
        samples: Training rows.
        width: The student's features. [default: twice the samples, or all columns for the linear student]
        draws: How many matrices to sample.
        seed: One seed gives one result.
        out: Save the density as .csv, .json or .nc.
        plot: Save the picture as .png, .pdf or .svg. [default: spectrum.png, numbered if that exists]
    """
    from overparam.cli.spectrum import run_spectrum

    run_spectrum(samples, width, draws, seed, out, plot, student, teacher)


def reproduce(
    *names: str,
    list_names: Annotated[bool, Parameter(name="--list")] = False,
    out: Path = Path("figures"),
    quick: bool = False,
    mnist: bool = False,
    seed: int = 0,
    workers: int | None = None,
) -> None:
    """Reproduce the papers' figures, and check their claims.

    Each figure is saved as PNG and PDF, with its numbers and claims. index.html shows all that the folder holds.

    Args:
        names: The figures to make. [default: all]
        list_names: Show the figures' names.
        out: The folder to write to.
        quick: Use 128 samples instead of 512, and fewer rounds.
        mnist: Use MNIST, fetched from OpenML, instead of the bundled 8 × 8 digits.
        seed: One seed gives one result.
        workers: Processes to use. [default: all cores]
    """
    if list_names:
        print(*(f"{name:26}{summary}" for name, summary in FIGURES.items()), sep="\n")
        return
    from overparam.cli.reproduce import run_reproduce

    run_reproduce(names, out, quick, mnist, seed, workers)


def explore(
    *,
    out: Path | None = None,
    browser: Annotated[bool, Parameter(negative="--no-browser")] = True,
    port: int | None = None,
) -> None:
    """Move sliders, and watch the errors and the spectrum change.

    Serves a page that only this computer can reach, and that simulates any setting on request.

    Args:
        out: Write the page to this .html file instead, with all its values. It needs no Python and no network.
        browser: Open the served page in a browser.
        port: The served page's port. [default: 8988, or any that is free]
    """
    from overparam.cli.explore import run_explore

    run_explore(out, browser, port)


def report(
    file: Path,
    /,
    *,
    samples: int | None = None,
    width: str | None = None,
    ridge: str | None = None,
    out: Path | None = None,
    student: ReportedOptions = _REPORTED,
    table: TableOptions = _TABLE,
    options: ReportOptions = _REPORT,
) -> None:
    """Say what limits a model on your table, what would help, and whether to get more rows.

    Prints the verdict, and saves it with its curves as one HTML page.

    Args:
        file: A CSV, workbook, Parquet or ARFF file; or the example diabetes, digits or mnist.
        samples: Training rows. [default: 90% of the table, in ten-fold cross-validation]
        width: A built-in student's features. [default: twice the samples up to 1024, or all columns if it is linear]
        ridge: Its penalty, or best. [default: best, or 0 for the linear student]
        out: The page to write, or a .json file for its numbers. [default: report.html, numbered if that exists]
    """
    from overparam.cli.report import run_report

    run_report(file, {"samples": samples, "width": width, "ridge": ridge}, out, student, table, options)
