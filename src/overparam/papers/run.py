"""Making figures and saving them, each as soon as it is finished."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from pathlib import Path

from overparam.files import replacing
from overparam.papers.checks import Claim
from overparam.papers.reproduction import Effort
from overparam.problem.saving import save_picture, save_result


@dataclass(frozen=True)
class Saved:
    name: str
    title: str
    caption: str
    picture: Path
    claims: list[Claim]


def make_and_save(name: str, effort: Effort, folder: Path) -> Saved:
    """Write NAME.png, NAME.pdf, a CSV file for each set of numbers, and NAME-claims.json."""
    from matplotlib import pyplot

    module = import_module(f"overparam.papers.{name.replace('-', '_')}")
    made = module.make(effort)
    for part, result in made.numbers.items():
        save_result(result.drop_dims("bulk", errors="ignore"), folder / f"{name}-{part}.csv")
    with replacing(folder / f"{name}-claims.json") as temporary:
        temporary.write_text(
            json.dumps([asdict(claim) for claim in made.claims], indent=1, ensure_ascii=False), "utf-8"
        )
    save_picture(made.figure, folder / f"{name}.png", dpi=110)
    made.figure.set_layout_engine("none")  # the panels have found their places
    save_picture(made.figure, folder / f"{name}.pdf")
    pyplot.close(made.figure)
    title, caption = (module.__doc__ or name).split("\n", 1)
    return Saved(name, title.rstrip("."), " ".join(caption.split()), folder / f"{name}.png", made.claims)


def make_all(names: Sequence[str], effort: Effort, folder: Path) -> Iterator[Saved]:
    """Several figures take a process each, so that drawing one overlaps with measuring another."""
    if len(names) == 1 or effort.workers == 1:
        return (make_and_save(name, effort, folder) for name in names)
    from joblib import Parallel, delayed

    parallel = Parallel(effort.workers or -1, return_as="generator_unordered", batch_size=1)
    slowest_first = sorted(names, key=lambda name: not name.startswith("network"))
    return parallel(delayed(make_and_save)(name, replace(effort, workers=1), folder) for name in slowest_first)
