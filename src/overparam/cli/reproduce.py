"""`overparam reproduce`."""

import time
from importlib.util import find_spec
from pathlib import Path

from overparam.cli import output
from overparam.errors import InputError, needs_extra, unknown, whole_number
from overparam.papers import FIGURES
from overparam.papers.reproduction import Effort
from overparam.papers.run import make_all
from overparam.report.gallery import write_gallery
from overparam.sources.table.data import Data


def run_reproduce(names: tuple[str, ...], out: Path, quick: bool, mnist: bool, seed: int, workers: int | None) -> None:
    for name in set(names) - set(FIGURES):
        raise unknown("figure", name, FIGURES)
    chosen = list(dict.fromkeys(names or FIGURES))
    left_out = [] if find_spec("torch") else [name for name in chosen if name.startswith("network")]
    if names and left_out:
        raise InputError(needs_extra(left_out[0], "torch"))
    workers = None if workers is None else whole_number("workers", workers, 1)
    effort = Effort(quick, whole_number("seed", seed, 0), workers, "mnist" if mnist else "digits")
    if mnist:
        Data.example("mnist")  # fetched once, and before any work
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out {out} cannot be made a folder: {error.strerror}.") from error

    chosen, began = [name for name in chosen if name not in left_out], time.monotonic()
    output.note(f"Making {len(chosen)} figure{'s' * (len(chosen) > 1)} in {out}")
    for count, figure in enumerate(make_all(chosen, effort, out), start=1):
        write_gallery(out)
        output.note(f"[{count}/{len(chosen)}, {time.monotonic() - began:.0f} s] Saved {out / figure.name}.png")
        for claim in figure.claims:
            verdict = claim.verdict.upper() if claim.verdict == "does not hold" else claim.verdict
            print(f"{verdict}: {claim.statement}\n    {claim.finding.evidence}", flush=True)
    if left_out:
        output.note(needs_extra(f"Each of {', '.join(left_out)} was left out, as it", "torch"))
    output.note_saved(out / "index.html")
