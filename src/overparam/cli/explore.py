"""`overparam explore`."""

from matplotlib import pyplot

from overparam.errors import InputError
from overparam.papers.explorer import Explorer


def run_explore(browser: bool, port: int) -> None:
    if not 0 < port < 65536:
        raise InputError(f"--port {port}, but it must be from 1 to 65535.")
    if browser or pyplot.get_backend().lower() == "agg":  # matplotlib's choice when it finds no window system
        from matplotlib.backends.backend_webagg import WebAggApplication

        pyplot.switch_backend("webagg")
        WebAggApplication.initialize(port=port, address="127.0.0.1")
        print(f"The page is at http://127.0.0.1:{WebAggApplication.port}", flush=True)  # type: ignore[attr-defined]
    explorer = Explorer()
    pyplot.show()
    pyplot.close(explorer.figure)
