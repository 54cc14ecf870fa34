import dataclasses
import pickle
from pathlib import Path

import jax
import numpy as np
import pytest

import rmatrix_jax as rj
from rmatrix_jax._common import store
from tests.rmatrix_jax.truth import scalar_mismatch

XYZ = rj.catalogue.model("XYZ")
RELEASED = Path(__file__).parent / "saved" / "format-1"


@pytest.mark.parametrize("job", ["solve", "integrability", "nearest_integrable"])
@pytest.mark.parametrize("shape", [(), (2, 1)])
def test_save_then_load(job, shape, tmp_path):
    result = getattr(rj, job)(np.broadcast_to(XYZ.hamiltonian, (*shape, 4, 4)))
    rj.save(tmp_path / "result", result)
    loaded = rj.load(tmp_path / "result")
    assert repr(loaded) == repr(result)
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), loaded, result)


def test_files_of_the_first_format_open_whole():
    files = {
        path.stem: rj.load(path) for path in RELEASED.glob("*.npz") if path.stem != "checkpoint"
    }
    assert {result.KIND for result in files.values()} == set(rj.files._CLASSES)
    for name, accuracy in (("solution", 1e-13), ("adam", 1e-2)):
        u = np.linspace(-1, 1, 9) * files[name].u_max
        assert scalar_mismatch(files[name].R(u), XYZ.R(u)) < accuracy
    assert files["integrability"].passes.tolist() == [True, False]
    assert files["nearest"].distance == pytest.approx(2**0.5 * 1e-4)
    assert rj.integrability(files["walk"].hamiltonians).passes.all()
    assert sorted(family.dimension for family in files["exploration"].families) == [4, 5, 5]


def test_a_checkpoint_of_the_first_format_resumes(tmp_path, monkeypatch):
    path = tmp_path / "checkpoint.npz"
    path.write_bytes((RELEASED / path.name).read_bytes())
    assert scalar_mismatch(rj.solve(XYZ.hamiltonian, checkpoint=path).R(0.3), XYZ.R(0.3)) < 1e-13
    with pytest.raises(ValueError, match="other input"):
        rj.solve(2 * XYZ.hamiltonian, checkpoint=path)
    with pytest.raises(ValueError, match="repeat the call"):
        rj.load(path)


def test_damaged_and_foreign_files_are_refused(tmp_path):
    whole, path = (RELEASED / "solution.npz").read_bytes(), tmp_path / "file.npz"
    np.savez(path, x=np.eye(2))
    flipped = whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]
    for contents in (path.read_bytes(), b"", whole[:-30], flipped, pickle.dumps([1])):
        path.write_bytes(contents)
        with pytest.raises(ValueError, match="damaged, or was not written by"):
            rj.load(path)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
        rj.save(tmp_path / "new", rj.load(RELEASED / "solution.npz"))
    with pytest.raises(ValueError, match="upgrade"):
        rj.load(tmp_path / "new")


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    solution, path = rj.load(RELEASED / "solution.npz"), tmp_path / "kept"
    rj.save(path, solution)
    with pytest.raises(ValueError, match="pickle"):
        rj.save(path, dataclasses.replace(solution, steps=np.array(object())))
    assert rj.load(path).solved and list(tmp_path.iterdir()) == [path]
    with pytest.raises(TypeError, match="cannot be saved"):
        rj.save(path, np.eye(4))
    with pytest.raises(FileNotFoundError, match="no folder"):
        rj.save(tmp_path / "missing" / "file", solution)
