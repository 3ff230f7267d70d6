"""Making figures and saving them, each as soon as it is finished."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from pathlib import Path

from overparam import __version__
from overparam.experiments.processes import process_pool
from overparam.files import replacing
from overparam.papers import FIGURES
from overparam.papers.checks import Claim, Finding, Kind
from overparam.papers.reproduction import Effort, add_footer
from overparam.problem.saving import save_picture, save_result


@dataclass(frozen=True)
class Saved:
    """A figure in a folder. `how` says what run made it, and `tables` names its CSV files."""

    name: str
    title: str
    caption: str
    how: str
    tables: list[str]
    claims: list[Claim]


def make_and_save(name: str, effort: Effort, folder: Path) -> Saved:
    """Write NAME.png, NAME.pdf, a CSV file for each set of numbers, NAME-claims.json and, last, NAME-about.json."""
    from matplotlib import pyplot

    module = import_module(f"overparam.papers.{name.replace('-', '_')}")
    made, earlier = module.make(effort), load(name, folder)
    (folder / f"{name}-about.json").unlink(missing_ok=True)  # until it is back, the files may be of two runs
    tables = [f"{name}-{part}.csv" for part in made.numbers]
    for table, result in zip(tables, made.numbers.values(), strict=True):
        save_result(result.drop_dims("bulk", errors="ignore"), folder / table)
    for outdated in set(earlier.tables if earlier else ()) - set(tables):
        (folder / outdated).unlink(missing_ok=True)
    _write_json([asdict(claim) for claim in made.claims], folder / f"{name}-claims.json")
    add_footer(made.figure, made.note)
    save_picture(made.figure, folder / f"{name}.png", dpi=110)
    made.figure.set_layout_engine("none")  # the panels have found their places
    save_picture(made.figure, folder / f"{name}.pdf")
    pyplot.close(made.figure)
    title, caption = (module.__doc__ or name).split("\n", 1)
    how = f"{'a quick' if effort.quick else 'a full'} run with seed {effort.seed}, by overparam {__version__}"
    about = {"title": title.rstrip("."), "caption": " ".join(caption.split()), "how": how, "tables": tables}
    _write_json(about, folder / f"{name}-about.json")
    return Saved(name, **about, claims=made.claims)


def _write_json(content: object, path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content, indent=1, ensure_ascii=False), "utf-8")


def load(name: str, folder: Path) -> Saved | None:
    """The figure that a run left in `folder`, if it is whole."""
    try:
        about, claims = (
            json.loads((folder / f"{name}-{part}.json").read_text("utf-8")) for part in ("about", "claims")
        )
        claims = [
            Claim(one["source"], one["statement"], Finding(**one["finding"]), Kind(one["kind"])) for one in claims
        ]
        own_tables = {path.name for path in folder.glob(f"{name}-*.csv")}
        saved = Saved(name, **about | {"tables": [one for one in about["tables"] if one in own_tables]}, claims=claims)
    except (KeyError, OSError, TypeError, ValueError):
        return None
    return saved if (folder / f"{name}.png").exists() else None


def load_all(folder: Path) -> list[Saved]:
    return [saved for name in FIGURES if (saved := load(name, folder))]


def make_all(names: Sequence[str], effort: Effort, folder: Path) -> Iterator[Saved]:
    """Several figures take a process each, so that drawing one overlaps with measuring another."""
    if len(names) == 1 or effort.workers == 1:
        return (make_and_save(name, effort, folder) for name in names)
    from joblib import delayed

    parallel = process_pool(effort.workers or -1, "generator_unordered")
    slowest_first = sorted(names, key=lambda name: not name.startswith("network"))
    return parallel(delayed(make_and_save)(name, replace(effort, workers=1), folder) for name in slowest_first)
