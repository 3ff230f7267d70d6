"""Each command's signature and help. The work is in a module of its own, imported when it runs."""

from pathlib import Path

from overparam.cli.options import Numbers, RunOptions, StudentOptions, TableOptions, TeacherOptions

_STUDENT, _TEACHER, _TABLE, _RUN = StudentOptions(), TeacherOptions(), TableOptions(), RunOptions()


def curve(
    file: Path | None = None,
    /,
    *,
    samples: Numbers = None,
    width: Numbers = None,
    ridge: Numbers = None,
    out: Path | None = None,
    plot: Path | None = None,
    student: StudentOptions = _STUDENT,
    teacher: TeacherOptions = _TEACHER,
    table: TableOptions = _TABLE,
    run: RunOptions = _RUN,
) -> None:
    """Print and draw the errors, bias and variance through the interpolation threshold.

    With no FILE: theory beside measurement, by default for Fig. 3a-b of Rocks and Mehta.
    With a FILE: measured on that table, with no ridge and with the best one.
    VALUES are a number, a list such as 64,128, or a geometric range such as 64:4096:20.

    Args:
        file: A CSV, xlsx or Parquet file; or the example diabetes, digits or mnist.
        samples: Training rows. [default: 512, or 40% of a smaller table]
        width: The student's features; inf is the kernel limit. [default: crowded round the threshold]
        ridge: The penalty, or best. [default: 1e-6, or 0,best on a table]
        out: Save the numbers as .csv, .json or .nc.
        plot: Save the picture as .png, .pdf or .svg. [default: curve.png, numbered if that exists]
    """
    from overparam.cli.curve import run_curve

    run_curve(file, samples, width, ridge, out, plot, student, teacher, table, run)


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
