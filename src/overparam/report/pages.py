"""Filling in the page templates. Everything put into a page is escaped."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from overparam import __version__
from overparam.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from overparam.papers.run import Saved


def _embedded(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def embed_figure(figure: "Figure") -> str:
    from matplotlib import pyplot

    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=200)
    pyplot.close(figure)
    return _embedded(buffer.getvalue())


def write_page(template: str, path: Path, **values: Any) -> None:
    environment = Environment(loader=PackageLoader("overparam.report"), autoescape=True, undefined=StrictUndefined)
    with replacing(path) as temporary:
        temporary.write_text(environment.get_template(template).render(version=__version__, **values), "utf-8")


def write_gallery(figures: Sequence["Saved"], samples: int, left_out: Sequence[str], path: Path) -> None:
    pictures = {figure.name: _embedded(figure.picture.read_bytes()) for figure in figures}
    write_page("gallery.html", path, figures=figures, pictures=pictures, samples=samples, left_out=left_out)
