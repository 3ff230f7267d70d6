"""`overparam explore`."""

import matplotlib
from matplotlib import pyplot

from overparam.errors import InputError
from overparam.papers.explorer import Explorer


def run_explore(browser: bool, port: int) -> None:
    if not 0 < port < 65536:
        raise InputError(f"--port {port}, but it must be from 1 to 65535.")
    matplotlib.rcParams.update({"webagg.address": "127.0.0.1", "webagg.port": port, "toolbar": "toolbar2"})
    if browser or pyplot.get_backend().lower() == "agg":  # matplotlib's choice when it finds no window system
        pyplot.switch_backend("webagg")
    explorer = Explorer()
    pyplot.show()
    pyplot.close(explorer.figure)
