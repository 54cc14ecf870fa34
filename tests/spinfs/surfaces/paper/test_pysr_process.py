"""The child's life and the studies' bookkeeping, with a stand-in for PySR. No fit is real here."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time

import numpy as np
import pytest
from sympy.abc import alpha

import spinfs
from spinfs import surfaces
from spinfs.surfaces import PySRError, PySRProcess, Settings

# It fits a slope to the first input, and spoils that unless maxsize is 20.
STAND_IN = """
import json, os, pathlib, time
import numpy as np
__version__ = "0.0"
LOG = pathlib.Path(__file__).with_name("fits.jsonl")

class PySRRegressor:
    def __init__(self, **options):
        self.options = options

    def fit(self, x, y, weights):
        pathlib.Path("litter.csv").touch()
        with LOG.open("a") as log:
            print(json.dumps({"pid": os.getpid(), "y": y.tolist(), **self.options}), file=log)
        time.sleep(self.options.get("hang", 0))
        if len(LOG.read_text().splitlines()) == self.options.get("crash_at"):
            os._exit(9)
        slope = x[:, 0] @ y / (x[:, 0] @ x[:, 0]) + abs(self.options["maxsize"] - 20)
        row = {"equation": f"{slope} * x0", "complexity": 3, "loss": y.var(), "score": 1.0}
        self.equations_ = {name: np.array([value]) for name, value in row.items()}
"""
LINE = {"alpha": np.linspace(0, 3, 40), "gamma": 3 * 2 ** -np.linspace(0, 3, 40)}


@pytest.fixture(autouse=True)
def fits(tmp_path, monkeypatch):
    """Installs the stand-in, and gives a function that lists the fits it was asked for."""
    (tmp_path / "pysr.py").write_text(STAND_IN)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("SPINFS_PYSR_COMMAND", f"env PYTHONPATH={tmp_path} {sys.executable}")
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (log := tmp_path / "fits.jsonl").touch()

    def listed():
        return [json.loads(line) for line in log.read_text().splitlines(True) if "\n" in line]

    yield listed
    assert not list(scratch.iterdir())
    for pid in {fit["pid"] for fit in listed()}:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_derived_inputs_come_back_in_the_parameters(fits):
    front = surfaces.regress(LINE, "gamma", inputs=["2^-alpha"], settings=Settings(maxsize=20))
    assert float(front.best.expression / 2**-alpha) == pytest.approx(3)
    assert fits()[0]["pid"] != os.getpid()
    assert "pysr" not in sys.modules


def test_the_default_child_is_this_python(monkeypatch):
    monkeypatch.delenv("SPINFS_PYSR_COMMAND")
    assert PySRProcess().command == [sys.executable]


def test_a_pysr_that_cannot_start_says_why_and_what_to_do(tmp_path):
    (tmp_path / "pysr.py").write_text("raise OSError('cannot download Julia')")
    with pytest.raises(PySRError, match=r"(?s)cannot download Julia.*SPINFS_PYSR_COMMAND"):
        spinfs.discover(spinfs.models.xy, {"h": (0, 1), "gamma": (0, 1)}, regressor="pysr")
    with pytest.raises(PySRError, match=r"(?s)no-such-python.*SPINFS_PYSR_COMMAND"):
        PySRProcess("no-such-python").start()


def test_a_child_that_ignores_its_time_limit_is_ended():
    with PySRProcess() as process:
        process.start()
        process.start_limit = 0.5
        stuck = Settings(time_limit=0.5, extra={"hang": 600})
        with pytest.raises(PySRError, match="no answer in 1 s"):
            surfaces.regress(LINE, "gamma", settings=stuck, process=process)
        assert len(surfaces.regress(LINE, "gamma", process=PySRProcess())) == 1


def test_ctrl_c_ends_the_child(fits):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from spinfs.surfaces import Settings, regress\n"
        "regress({'h': [0, 1], 'y': [0, 1]}, 'y', settings=Settings(extra={'hang': 600}))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as user:
        while not fits() and user.poll() is None:
            time.sleep(0.05)
        user.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in user.communicate(timeout=60)[1]


def test_a_study_draws_fresh_sets_and_resumes_after_a_crash(fits, tmp_path):
    catalogue = surfaces.Catalogue(LINE, np.linspace(0, 1, 40), epsilon=2.0, samples=40)
    options = {"epsilons": [0.5, 2], "size": 10, "repeats": 2, "checkpoint": tmp_path / "run.npz"}
    options["settings"] = Settings(extra={"crash_at": 3})
    with pytest.raises(PySRError, match="status 9"):
        surfaces.epsilon_study(catalogue, "gamma", **options)
    study = surfaces.epsilon_study(catalogue, "gamma", **options)
    first, second, crashed, third, fourth = (fit["y"] for fit in fits())
    assert first != second
    assert crashed == third
    assert min(first + second) >= LINE["gamma"][19] > min(third + fourth)
    np.testing.assert_allclose(study.values("loss"), np.var([[first, second], [third, fourth]], -1))
    with pytest.raises(ValueError, match="other input"):
        surfaces.epsilon_study(catalogue, "gamma", **options | {"settings": Settings()})


def test_a_size_study_checks_its_sizes_before_any_fit(fits):
    with pytest.raises(ValueError, match="At size = 50"):
        surfaces.size_study(LINE, "gamma", sizes=[10, 50])
    assert list(surfaces.size_study(LINE, "gamma", sizes=[10, 30]).fronts) == [10, 30]
    assert [len(fit["y"]) for fit in fits()] == [10, 30]


def test_tuning_finds_the_setting_that_predicts_best(fits):
    tuning = surfaces.tune(LINE, "gamma", choices={"maxsize": [15, 20, 25]}, inputs=["2^-alpha"])
    assert tuning.settings.maxsize == 20
    assert tuning.loss < 1e-20
    assert [len(fit["y"]) for fit in fits()] == [30] * 3


@pytest.mark.parametrize(
    "bad", [{"unary": ["erf"]}, {"maxsize": 3}, {"time_limit": 0}, {"iterations": 1.5}]
)
def test_bad_settings(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Settings(**bad)
