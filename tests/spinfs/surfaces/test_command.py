import json
import subprocess
import sys

import pytest

from spinfs import surfaces
from spinfs.cli import main


def test_prints_the_equation_and_saves(capsys, tmp_path):
    plot, saved = tmp_path / "ksea.png", tmp_path / "ksea.npz"
    assert main(["discover", "ksea", "--plot", str(plot), "--save", str(saved)]) == 0
    assert capsys.readouterr().out.startswith("gamma**2 + h**2 + k**2 - 1 = 0")
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert str(surfaces.load(saved).equation) == "gamma**2 + h**2 + k**2 - 1"


def test_a_chain_typed_as_text(capsys):
    assert main(["discover", "XX=-1, YY=-j, Z=-h/2", "h=0:5", "j=1/10:9/10", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["equation"] == "h**2 - 16*j"


def test_no_surface_exits_with_one(capsys):
    assert main(["discover", "dm", "h=1", "d=1", "--json"]) == 1
    (edges,) = json.loads(capsys.readouterr().out)["band"]["edges"]
    assert edges == pytest.approx([0.846736, 0.900096], abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["heisenberg"], "Name one of"),
        (["xy", "h=zero"], "h=0:2"),
        (["xy", "k=0:1"], "the model takes"),
        (["XX=-1, Z=-h"], "Give each parameter a range"),
        (["XQ=-1, Z=-h", "h=0:1"], "XQ"),
        (["xy", "--where", "h"], "no inequality"),
        (["xy", "--epsilon", "0.1"], "--regressor pysr"),
        (["xy", "--plot", "no/such/folder.png"], "no folder"),
    ],
)
def test_bad_input_exits_with_two(arguments, message, capsys):
    assert main(["discover", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    code = "from spinfs.cli import main; main(['discover', '--help'])"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--plot" in done.stdout
    assert "spinfs.cli" in imported
    assert not imported & {"jax", "sympy", "numpy"}
