import asyncio
import json
import os
import re
import socket
import subprocess
import sys

import numpy as np
from matplotlib.backend_bases import MouseEvent
from tornado.websocket import websocket_connect

import overparam as op
from overparam.papers.explorer import Explorer


def click(axes, across=0.5):
    canvas = axes.figure.canvas
    for name in ("button_press_event", "button_release_event"):
        canvas.callbacks.process(name, MouseEvent(name, canvas, *axes.transAxes.transform((across, 0.5)), button=1))


def test_the_mouse_moves_sliders_and_adds_points():
    explorer = Explorer()
    spectrum = explorer.spectrum.lines[0].get_xdata()
    for name, across in {"samples": 0.3, "features": 0.5, "noise": 0.8, "ridge": 0.7, "activation": 0.1}.items():
        before = explorer.settings[name]
        click(explorer.sliders[name].ax, across)
        assert explorer.settings[name] != before
    settings, (widths, test) = explorer.settings, explorer.errors.lines[1].get_data()
    problem = (op.RandomFeatures(settings.pop("activation")), op.Teacher(noise=settings.pop("noise")))
    np.testing.assert_allclose(test, op.theory(*problem, **{**settings, "width": widths}).test)
    assert explorer.spectrum.lines[0].get_xdata().max() != spectrum.max()

    click(explorer.button.ax)
    assert explorer.errors.containers
    click(explorer.sliders["noise"].ax, 0.1)
    assert not explorer.errors.containers


def test_the_command_serves_a_page_that_redraws():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-u", "-m", "overparam", "explore", "--browser", "--port", str(port)]
    environment = os.environ | {"BROWSER": f"{sys.executable} -c pass %s"}

    async def drive(address):
        page = await websocket_connect(f"ws://{address}/1/ws")

        async def picture(*events):
            for event in (*events, {"type": "draw"}):
                await page.write_message(json.dumps({"figure_id": 1, **event}))
            while not isinstance(message := await page.read_message(), bytes):
                pass
            return message

        mouse = {"x": 600, "y": 510, "button": 0, "buttons": 1, "modifiers": []}
        first = await picture({"type": "supports_binary", "value": True}, {"type": "refresh"})
        return first, await picture(
            {"type": "button_press", **mouse}, {"type": "button_release", **mouse}, {"type": "refresh"}
        )

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", server.stdout.readline())[0]
            first, second = asyncio.run(asyncio.wait_for(drive(address), 60))
        finally:
            server.terminate()
    assert first.startswith(b"\x89PNG")
    assert second != first
