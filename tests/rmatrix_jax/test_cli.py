import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax.cli import main
from rmatrix_jax.matrix_text import parse_matrix

XYZ = rj.from_paulis({"XX": 1.0, "YY": 0.6, "ZZ": 0.3}).real
TILTED_ISING = ["ZZ=1", "X=0.5", "Z=0.3"]


@pytest.fixture
def rmatrix(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")  # so that it is undone

    def call(*words):
        status = main(words)
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in words else out + err

    return call


def test_version_names_the_device_and_the_precision(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert re.fullmatch(
        r"rmatrix [\d.]+, JAX [\d.]+: .*(CPU|NVIDIA).*, 64-bit\n", capsys.readouterr().out
    )


def joined(parts):
    return np.array(parts["real"]) + 1j * np.array(parts["imag"])


def assert_proportional(found, truth, tolerance):
    np.testing.assert_allclose(found / found[0, 0], truth / truth[0, 0], rtol=0, atol=tolerance)


def test_solve_prints_the_verdict_r_the_class_and_the_formula(rmatrix):
    status, text = rmatrix("solve", "xyz", "--at", "1/4")
    assert status == 0
    for expected in ["Solved: the Yang-Baxter error is", "Class 8v1 (XYZ)", "sn("]:
        assert expected in text
    printed = parse_matrix(text.split("scalar factor:\n")[1].split("\n\n")[0])
    assert_proportional(printed, rj.catalogue.model("XYZ").R(0.25), 1e-8)


def test_solve_as_json_with_parameters_and_complex_u(rmatrix):
    status, found = rmatrix(
        "solve", "XXZ", "delta=1/4", "--at", "0.1+0.2i", "--json", "--save", "r"
    )
    assert (status, found["solved"], found["class"]["name"]) == (0, True, "6v1")
    assert found["error"] == rj.load("r").error < 1e-10
    assert_proportional(
        joined(found["R"])[0], rj.catalogue.model("XXZ", delta=0.25).R(0.1 + 0.2j), 1e-9
    )


def test_units_beyond_the_range_of_formulas_still_get_their_verdict(rmatrix):
    status, text = rmatrix("solve", "XX=1e-60", "YY=1e-60", "ZZ=5e-61")
    assert status == 0 and "Solved" in text and "No closed form" in text


def test_every_way_to_give_h_has_the_same_r(rmatrix):
    np.save("h.npy", XYZ)
    np.savetxt("h=xyz.csv", XYZ, delimiter=";")
    options = ["--json", "--formula", "none"]
    truth = joined(rmatrix("solve", "xyz", *options)[1]["R"])
    for words in [["h.npy"], ["h=xyz.csv"], ["XX=1", "YY=3/5", "ZZ=.3"]]:
        np.testing.assert_allclose(
            joined(rmatrix("solve", *words, *options)[1]["R"]), truth, atol=1e-12
        )


def test_no_is_status_1_with_a_reason_and_no_r(rmatrix):
    status, found = rmatrix("solve", *TILTED_ISING, "--json")
    assert (status, found["solved"], "R" in found) == (1, False, False)
    assert rj.integrability(joined(found["nearest"])).passes
    assert rmatrix("check", "xyz")[0] == 0
    status, text = rmatrix("check", *TILTED_ISING)
    assert status == 1
    assert "no regular difference-form R-matrix" in text


def test_check_offers_the_density_without_a_conserved_field(rmatrix):
    status, found = rmatrix("check", "XX=1", "YY=1", "ZZ=0.5", "Z=0.3", "--json")
    assert status == 1
    np.testing.assert_allclose(joined(found["field"]), np.diag([0.3, -0.3]), atol=1e-9)


def test_nearest_rescues_a_rounded_file(rmatrix):
    np.savetxt("h.txt", rj.catalogue.random_member("8v2", 1, condition=2).hamiltonian, "%.5f")
    status, text = rmatrix("solve", "h.txt")
    assert status == 1
    assert "--nearest" in text
    status, found = rmatrix("solve", "h.txt", "--nearest", "--json", "--formula", "none")
    assert (status, found["class"]["name"]) == (0, "8v2")
    assert 0 < found["distance"] < 1e-4


@pytest.mark.parametrize(("command", "verdict"), [("solve", "solved"), ("check", "passes")])
def test_a_batch_is_yes_only_if_all_are(rmatrix, command, verdict):
    np.save("many.npy", [XYZ, XYZ + np.diag([1, 0, 0, -1]), 2 * XYZ])
    status, found = rmatrix(command, "many.npy", "--json")
    assert (status, found[verdict]) == (1, [True, False, True])
    assert "Failed: [1]" in rmatrix(command, "many.npy")[1]


@pytest.mark.slow
def test_explore_a_mask_and_named_operators(rmatrix):
    np.savetxt("mask.txt", [[1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]], "%d")
    status, found = rmatrix("explore", "mask.txt", "--json", "--save", "found.npz")
    names = sorted(family["name"] for family in found["families"])
    assert (status, names, len(rj.load("found.npz").families)) == (0, ["4v", "6v1", "6v2"], 3)
    np.savetxt("hop.txt", rj.from_paulis({"XX": 1, "YY": 1}))
    status, found = rmatrix("explore", "J=hop.txt", "ZZ", "h=Z", "--json")
    assert sorted(family["relations"] for family in found["families"]) == [["J"], ["ZZ"], ["h"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("solve missing.txt", "neither a file nor one of the names"),
        ("solve xyz name=1", "no parameter 'name'"),
        ("solve xyz jx", "name=value"),
        ("solve xyz jx=1 jx=2", "twice"),
        ("solve xyz jx=nan", "jx: 'nan' is not a finite number"),
        ("solve xyz --u-max 0", "u_max must be"),
        ("solve xyz --u-max 1i", "u_max must be"),
        ("solve xyz --at 50", "not verified at u = 50"),
        ("solve xxz", "both a built-in name and a file"),
        ("solve small.txt", "small.txt: H must be a two-site density"),
        ("solve small.txt a=1", "takes no parameters"),
        ("check ragged.txt", "Line 2 has 2 entries"),
        ("check .", "directory"),
        ("check XQ=1", "XQ"),
        ("check XXX=1", "3 sites"),
        ("check xyz --tolerance -1", "positive"),
        ("explore 5-vertex", "6-vertex"),
        ("explore small.txt", "A mask has shape"),
        ("explore 6-vertex --starts 0", "starts"),
    ],
)
def test_bad_input_is_status_2_with_its_cause(rmatrix, tmp_path, words, message):
    for name, text in {
        "xxz": "",
        "small.txt": "1 0\n0 1",
        "ragged.txt": "1 0 0\n0 1\n0 0 1",
    }.items():
        (tmp_path / name).write_text(text)
    status, text = rmatrix(*words.split())
    assert status == 2
    assert message in text


@pytest.mark.parametrize(
    ("option", "message"),
    [("--save=missing/r.npz", "folder that exists"), ("--seed=-1", "whole number")],
)
def test_bad_options_are_refused_before_the_run(rmatrix, capsys, option, message):
    with pytest.raises(SystemExit, match="2"):
        rmatrix("solve", "xyz", option)
    assert message in capsys.readouterr().err


def in_new_process(code, **environment):
    command = [sys.executable, "-c", "import sys; from rmatrix_jax.cli import main\n" + code]
    environment = os.environ | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_help_imports_nothing_heavy():
    code = "try: main(['solve', '--help'])\nfinally: print({'jax', 'numpy'} & set(sys.modules))"
    text = in_new_process(code).stdout
    assert "MODEL is one of" in text
    assert text.endswith("set()\n")


@pytest.mark.slow
def test_a_second_run_compiles_nothing(tmp_path):
    options = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_EXPLAIN_CACHE_MISSES": "1"}
    first, second = (in_new_process("main(['solve', 'xyz'])", **options) for _ in range(2))
    assert "PERSISTENT COMPILATION CACHE MISS" in first.stderr
    assert "PERSISTENT COMPILATION CACHE MISS" not in second.stderr
    assert first.stdout == second.stdout
