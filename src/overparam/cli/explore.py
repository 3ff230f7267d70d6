"""`overparam explore`."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

from overparam.cli import output
from overparam.errors import InputError, whole_number
from overparam.files import check_destination
from overparam.report.explorer.page import write_explorer
from overparam.report.explorer.server import Server

_USUAL_PORT = 8988


def run_explore(out: Path | None, browser: bool, port: int | None) -> None:
    if out is not None:
        if port is not None:
            raise InputError("--out writes a page that needs no server, so it cannot go with --port.")
        check_destination("--out", out, (".html",), None)
        write_explorer(out)
        output.note_saved(out)
        return
    with _listening(port) as server, suppress(KeyboardInterrupt):
        print(f"The explorer is at {server.address} until you press Ctrl-C.", flush=True)
        if browser:  # a browser that runs in the terminal would wait for the page
            threading.Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
        server.serve_forever()


def _listening(port: int | None) -> Server:
    if port is None:
        with suppress(OSError):
            return Server(_USUAL_PORT)
        return Server(0)
    try:
        return Server(whole_number("--port", port, 1, 65_535))
    except OSError as error:
        raise InputError(f"--port {port} cannot be used: {error.strerror}. Leave it out to get a free one.") from error
