"""The explorer as one page: with all its values inside, or with a server to ask for them."""

import base64
import gzip
import json
import time
from importlib.resources import files
from pathlib import Path
from typing import Any

from overparam.experiments.processes import process_pool
from overparam.experiments.progress import progress_bar
from overparam.files import replacing
from overparam.plots import style
from overparam.report.explorer.values import CURVES, START, STOPS, Key, Stops, block, keys
from overparam.report.pages import render


def page(stops: Stops, blocks: dict[str, str] | None) -> str:
    """Without `blocks`, the page fetches them."""
    looks = {
        name: {"label": style.name_of(name), "colour": style.COLOURS[style.QUANTITY_STYLES[name]]} for name in CURVES
    }
    content = {"stops": stops, "start": START, "looks": looks, "keys": list(map(str, keys(stops))), "blocks": blocks}
    folder = files("overparam.report") / "templates"
    scripts = [(folder / name).read_text("utf-8") for name in ("chart.js/chart.umd.min.js", "explorer.js")]
    return render("explorer.html", content=content, scripts=scripts, stops=stops, is_served=blocks is None)


def write_explorer(path: Path, stops: Stops = STOPS) -> None:
    from joblib import delayed

    blocks, each = {}, keys(stops)
    found = process_pool(-1 if len(each) > 8 else 1)(delayed(_packed)(key, stops) for key in each)
    with progress_bar("Computing", len(each), time.monotonic()) as advance:
        for key, packed in zip(each, found, strict=True):
            blocks[str(key)] = packed
            advance(1)
    with replacing(path) as temporary:
        temporary.write_text(page(stops, blocks), "utf-8")


def as_json(content: Any) -> bytes:
    return json.dumps(content, separators=(",", ":"), allow_nan=False).encode()


def _packed(key: Key, stops: Stops) -> str:
    return base64.b64encode(gzip.compress(as_json(block(key, stops, with_measurement=True)), mtime=0)).decode()
