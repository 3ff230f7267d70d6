"""The manual's examples run, and its lists are complete."""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest

import overparam as op
from overparam.cli.app import main
from overparam.papers import FIGURES
from overparam.problem.quantities import GROUPS
from overparam.problem.status import Status

ROOT = Path(__file__).parent.parent
PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if EXAMPLE.search(text)])
def test_the_examples_run(name, tmp_path, monkeypatch, capsys):
    if "network" in name and not find_spec("torch"):
        pytest.skip("needs PyTorch")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for kind, code, shown in EXAMPLE.findall(PAGES[name]):
        if kind == "python":
            capsys.readouterr()
            exec(compile(code, name, "exec"), namespace)
            assert not shown or re.sub(" +\n", "\n", capsys.readouterr().out) == shown
        else:
            for line in code.splitlines():
                main(shlex.split(line.removeprefix("$ overparam")))
    assert namespace or any(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["curve", "compare", "report", "spectrum", "reproduce", "explore"])
def test_every_option_is_listed(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    main([command, "--help"])
    assert set(re.findall(r"--[a-z][a-z-]+", capsys.readouterr().out)) <= set(
        re.findall(r"--[a-z-]+", page("commands.md"))
    )


def test_every_name_is_listed():
    assert {name for name in op.__all__ if f".{name}\n" not in page("api.md")} == {"ConvergenceError", "InputError"}
    assert all(f"`{status.name}`" in page("results.md") for status in Status)
    assert all(f'`"{group}"`' in page("results.md") for group in GROUPS)
    assert all(
        f"gallery/{name}.png" in page("gallery.md") and (ROOT / "docs/gallery" / f"{name}.png").exists()
        for name in FIGURES
    )
