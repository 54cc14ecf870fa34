import json
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

import spinfs
from spinfs.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_map_saves_the_figure_and_its_numbers():
    arguments = ["gamma=0:1", "h=-1:1/2", "--points", "7", "--beta", "20", "--log"]
    assert main(["map", "xy", *arguments, "--data", "map.csv"]) == 0
    assert imread("map.png").std() > 0.1
    table = np.genfromtxt("map.csv", delimiter=",", names=True)
    assert table.dtype.names == ("gamma", "h", "log_negativity")
    expected = spinfs.log_negativity(spinfs.models.xy(table["h"], table["gamma"]), beta=20)
    np.testing.assert_allclose(table["log_negativity"], expected, atol=1e-12)


def test_point_takes_a_model_as_text(capsys):
    assert main(["point", "ZZ=-1, X=-g", "g=1", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["X"] == pytest.approx(2 / np.pi)
    assert result["energy_per_site"] == pytest.approx(-4 / np.pi)
    assert result["log_negativity"] == pytest.approx(0.2565312555139992)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("map ksea", "exactly two"),
        ("map xy k=1", "takes h, gamma"),
        ("map xyz delta=0.5", "sites"),
        ("map xy -o missing/map.png", "missing"),
        ("map xy --summed --distance 2", "--distance"),
        ("map heisenberg", "Cannot read the model"),
        ("point xy h=1", "one number for gamma"),
        ("point XQ=1", "Unknown Pauli letter"),
    ],
)
def test_bad_input_exits_with_2(arguments, message, capsys):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_help_imports_no_jax():
    code = (
        "import atexit, sys; from spinfs.cli import main; "
        "atexit.register(lambda: print({'jax', 'numpy'} & set(sys.modules))); main(['map', '-h'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "--boundary" in done.stdout
    assert done.stdout.endswith("set()\n")


@pytest.mark.parametrize("arguments", ["map xy -o map.doc", "discover xy --plot map.doc"])
def test_a_figure_s_format_is_refused_before_the_work(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert "must end in" in capsys.readouterr().err
