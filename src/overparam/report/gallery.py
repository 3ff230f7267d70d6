"""The page that shows a folder of figures, under the verdicts on their claims."""

from collections import Counter
from pathlib import Path

from overparam.papers import FIGURES
from overparam.papers.checks import Kind
from overparam.papers.run import load_all
from overparam.report.pages import embed_picture, write_page

_HEADINGS = {
    Kind.claim: "The sources' claims",
    Kind.question: "Questions that the sources leave open",
    Kind.own: "This project's own claims and conjectures",
}


def write_gallery(folder: Path) -> None:
    """Write index.html from what the folder holds, whichever runs put it there."""
    figures = load_all(folder)
    claims = [(figure.name, claim) for figure in figures for claim in figure.claims]
    groups = {heading: [pair for pair in claims if pair[1].kind == kind] for kind, heading in _HEADINGS.items()}
    write_page(
        "gallery.html",
        folder / "index.html",
        figures=figures,
        pictures={figure.name: embed_picture((folder / f"{figure.name}.png").read_bytes()) for figure in figures},
        groups={heading: group for heading, group in groups.items() if group},
        counts={
            heading: Counter(claim.verdict for _, claim in group).most_common() for heading, group in groups.items()
        },
        failing=[pair for pair in claims if pair[1].verdict == "does not hold"],
        missing=[name for name in FIGURES if name not in {figure.name for figure in figures}],
    )
