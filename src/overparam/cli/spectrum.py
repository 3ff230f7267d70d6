"""`overparam spectrum`."""

from pathlib import Path

import numpy as np
import xarray as xr

import overparam as op
from overparam.cli import output
from overparam.cli.options import StudentOptions, TeacherOptions
from overparam.cli.parsing import make_teacher, refuse_given, values
from overparam.cli.students import make_students
from overparam.errors import InputError, whole_number

_MOST_DRAWS = 10_000  # a histogram is smooth long before


def run_spectrum(
    samples: int,
    width: int | None,
    draws: int,
    seed: int,
    out: Path | None,
    picture: Path | None,
    student_options: StudentOptions,
    teacher_options: TeacherOptions,
) -> None:
    picture = output.check_outputs(picture, "spectrum.png", out)
    refuse_given(teacher_options, "has no effect on the spectrum.", allowed=("features", "input_decay", "inputs"))
    teacher = make_teacher(teacher_options)
    (student,) = make_students([student_options.student], student_options, teacher)
    features = values("features", teacher_options.features, 128)
    if isinstance(features, list):
        raise InputError("--features must be one number for a spectrum.")
    if not student.layers_for_theory or student.layers_for_theory.is_tangent or student.layers_for_theory.kernel:
        raise InputError("There is a law only for --student linear or random-features.")
    if width is None and not student.width_counts_columns:
        width = 2 * samples
    sizes = {"samples": samples, "features": features, "width": width}
    seeds = range(seed, seed + whole_number("draws", draws, 1, _MOST_DRAWS))
    fits = (op.fit(student, teacher, **sizes, seed=one) for one in seeds)
    first = next(fits)  # it refuses sizes that are too large
    law = op.spectrum(student, teacher, **sizes)

    spectra = np.array([first.eigenvalues, *(fit.eigenvalues for fit in fits)])
    rank, has_outlier = first.rank, bool(law.outlier > law.bulk_high.max())
    rows = [("share at zero", law.zero_mass, 1 - rank / spectra.shape[1])]
    edges = np.column_stack([law.bulk_low, law.bulk_high]).ravel()
    ends = {0: spectra[:, -rank].mean(), len(edges) - 1: spectra[:, -min(rank, 1 + has_outlier)].mean()}
    rows += [
        (f"bulk {i // 2 + 1} {'ends' if i % 2 else 'starts'}", edge, ends.get(i, np.nan))
        for i, edge in enumerate(edges)
    ]
    rows += [("outlier", law.outlier, spectra[:, -1].mean())] * has_outlier
    names, exact, sampled = zip(*rows, strict=True)
    numbers = [[output.number(float(value)) for value in column] for column in (exact, sampled)]
    output.print_columns([("", list(names)), ("theory", numbers[0]), ("sampled", numbers[1])])
    output.explain_doubts([law.status.item()])
    saved = law if out and out.suffix.lower() == ".nc" else law.drop_dims("bulk")
    output.save(saved, out, picture, lambda: op.plot(law, xr.Dataset({"eigenvalues": (("draw", "mode"), spectra)})))
