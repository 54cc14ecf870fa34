"""Several devices, several processes and a killed process all give what a plain run gives."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from rmatrix_jax._common import store

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def started(job, output, *arguments, devices=1):
    command = [sys.executable, Path(__file__).with_name("sweeps.py"), job, output, *arguments]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    with subprocess.Popen(list(map(str, command)), env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


def results(process, output):
    assert process.wait(900) == 0
    with np.load(output) as file:
        return dict(file)


def run(job, output, *arguments, devices=1):
    with started(job, output, *arguments, devices=devices) as process:
        return results(process, output)


def test_four_devices_and_two_processes_equal_one_device(tmp_path):
    expected = run("everything", tmp_path / "one.npz")
    outcomes = [run("everything", tmp_path / "four.npz", devices=4)]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    outputs = [tmp_path / "first.npz", tmp_path / "second.npz"]
    with (
        started("everything", outputs[0], port, 0) as first,
        started("everything", outputs[1], port, 1) as second,
    ):
        outcomes += [results(first, outputs[0]), results(second, outputs[1])]

    assert [each.pop("devices") for each in (expected, *outcomes)] == [1, 4, 2, 2]
    assert np.isnan(expected["solve 3"]).all((1, 2)).tolist() == [False, True, False]
    for found in outcomes:
        for name, values in expected.items():
            accuracy = 1e-5 if name == "adam" else 1e-9
            np.testing.assert_allclose(found[name], values, rtol=0, atol=accuracy, err_msg=name)


@pytest.mark.parametrize("job", ["sweep", "training"])
def test_a_killed_run_resumes_to_the_same_result(job, tmp_path):
    path, output = tmp_path / "checkpoint.npz", tmp_path / "resumed.npz"
    with started(job, output, path) as process:
        # A partial file beside a whole one means that a later write is under way.
        while process.poll() is None and not (path.exists() and any(tmp_path.glob(".*.partial"))):
            time.sleep(1e-4)
    reached = store.read(path).metadata
    assert reached["finished"] + reached["rounds"] > 0 and not output.exists()

    resumed = run(job, output, path)
    for name, values in run(job, tmp_path / "unbroken.npz").items():
        np.testing.assert_allclose(resumed[name], values, rtol=0, atol=1e-12)
    assert not any(tmp_path.glob(".*.partial"))


def test_sharded_calls_on_four_devices():
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("sharded_calls.py")]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stdout
