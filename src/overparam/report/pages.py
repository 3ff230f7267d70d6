"""Filling in the page templates. Everything put into a page is escaped."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from overparam import __version__
from overparam.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def embed_picture(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def embed_figure(figure: "Figure") -> str:
    from matplotlib import pyplot

    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=200)
    pyplot.close(figure)
    return embed_picture(buffer.getvalue())


def render(template: str, **values: Any) -> str:
    environment = Environment(loader=PackageLoader("overparam.report"), autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(version=__version__, **values)


def write_page(template: str, path: Path, **values: Any) -> None:
    with replacing(path) as temporary:
        temporary.write_text(render(template, **values), "utf-8")
