from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rmatrix_jax._common import checkpoint, programs
from rmatrix_jax._common.batch import CpuSizes, Kernel, run_batch

pytestmark = pytest.mark.single


@dataclass(frozen=True)
class Collatz(Kernel):
    """Members take very different numbers of rounds."""

    host_rounds: int | None = None

    def init(self, member, shared, key):
        return {"n": member + shared, "steps": jnp.zeros((), int), "draw": jax.random.uniform(key)}

    def advance(self, state, shared):
        n = state["n"]
        return state | {"n": jnp.where(n % 2, 3 * n + 1, n // 2), "steps": state["steps"] + 1}

    def done(self, state):
        return state["n"] == 1

    def finish(self, state, shared):
        return state["steps"], state["draw"]

    @property
    def rounds(self):
        return self.host_rounds


@dataclass(frozen=True)
class Cube(Kernel):
    def init(self, member, shared, key):
        return member**3


def collatz_steps(n):
    return 0 if n == 1 else 1 + collatz_steps(3 * n + 1 if n % 2 else n // 2)


@pytest.mark.parametrize(("vmap_size", "rounds"), [(1, None), (4, None), (None, None), (4, 200)])
@pytest.mark.parametrize("traced", [False, True])
def test_results_and_keys_do_not_depend_on_the_layout(vmap_size, rounds, traced):
    members = np.arange(39).reshape(3, 13)

    def job(members):
        return run_batch(
            Collatz(rounds), members, (3, 13), shared=1, seed=7, cpu_sizes=CpuSizes(16, vmap_size)
        )

    steps, draws = (jax.jit(job) if traced else job)(members)
    assert steps.ravel().tolist() == [collatz_steps(n + 1) for n in range(39)]
    assert draws[2, 5] == jax.random.uniform(jax.random.fold_in(jax.random.PRNGKey(7), 31))


def test_scalar_empty_and_broadcast_batches():
    assert run_batch(Cube(), 2.0, ()) == 8
    assert run_batch(Cube(), np.zeros((0, 3)), (0,)).shape == (0, 3)
    view = np.broadcast_to(np.arange(5.0)[:, None], (5, 70))
    np.testing.assert_array_equal(
        run_batch(Cube(), view, view.shape, cpu_sizes=CpuSizes(16)), view**3
    )


def test_gradients_pass_through_a_traced_batch():
    x = jnp.arange(10.0)
    gradient = jax.grad(lambda x: run_batch(Cube(), x, (10,), cpu_sizes=CpuSizes(256, 4)).sum())(x)
    np.testing.assert_allclose(gradient, 3 * x**2)


@pytest.mark.parametrize("vmap_size", [1, 4])
def test_the_users_vmap_equals_a_loop(vmap_size):
    def job(members, shared, seed):
        return run_batch(
            Collatz(),
            members,
            members.shape,
            shared=shared,
            seed=seed,
            cpu_sizes=CpuSizes(256, vmap_size),
        )

    members, numbers = np.arange(30).reshape(2, 5, 3), np.arange(1, 6)
    nested = jax.vmap(jax.vmap(job, (0, None, None)), (0, None, None))(members, 1, 7)
    np.testing.assert_array_equal(np.array(nested)[:, 1, 3], job(members[1, 3], 1, 7))
    varied = jax.vmap(job, (None, 0, 0))(members[0], numbers, numbers)
    np.testing.assert_array_equal(np.array(varied)[:, 2], job(members[0], 3, 3))


def test_work_space_under_the_users_vmap_does_not_grow_with_the_batch():
    @dataclass(frozen=True)
    class Wasteful(Kernel):
        def init(self, member, shared, key):
            return jnp.sort(jnp.sin(member * jnp.arange(1000)))[500]

    job = jax.jit(jax.vmap(lambda x: run_batch(Wasteful(), x, (), cpu_sizes=CpuSizes(256, 8))))
    memory = job.lower(np.ones(5000)).compile().memory_analysis().temp_size_in_bytes
    assert memory < 100 * 5000


@pytest.mark.parametrize("vmap_size", [1, 4, None])
def test_rerun_runs_only_the_active_elements(vmap_size):
    seen = set()

    @dataclass(frozen=True)
    class Watched(Kernel):
        def init(self, member, shared, key):
            jax.debug.callback(lambda n: seen.add(int(n)), member)
            return member**3

    members = np.array([27, -1, 6, 7, -2, -3, 9, 3, 97, -4])
    job = jax.vmap(
        lambda n: run_batch(Watched(), n, (), rerun=(n > 0, n), cpu_sizes=CpuSizes(256, vmap_size))
    )
    assert job(members).tolist() == [n**3 if n > 0 else n for n in members]
    job(-abs(members)).block_until_ready()
    jax.effects_barrier()
    assert seen == {27, 6, 7, 9, 3, 97}


def test_concrete_input_runs_at_once_under_the_users_jit():
    def outer(x):
        assert run_batch(Cube(), np.arange(3.0), (3,)).tolist() == [0, 1, 8]
        return x

    jax.jit(outer)(1.0)


def test_new_batch_sizes_rarely_compile():
    before = programs._compile_program.cache_info().misses
    for size in range(1, 700, 7):
        run_batch(Cube(), np.ones((size, 2)), (size,))
    assert programs._compile_program.cache_info().misses - before <= 3


@pytest.mark.parametrize("rounds", [None, 200])
def test_an_interrupted_run_resumes_where_it_stopped(rounds, tmp_path, monkeypatch):
    path, members = tmp_path / "run.npz", np.arange(20, 120)
    options = {"shared": 1, "cpu_sizes": CpuSizes(16, 4)}
    write, seen = checkpoint.Checkpoint.write, []

    def write_then_stop(self, progress, last):
        write(self, progress, last=True)
        seen.append((progress.finished, progress.rounds))
        if len(seen) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", lambda self: True)
    monkeypatch.setattr(checkpoint.Checkpoint, "write", write_then_stop)
    with pytest.raises(KeyboardInterrupt):
        run_batch(Collatz(rounds), members, (100,), checkpoint=path, **options)
    resumed = run_batch(Collatz(rounds), members, (100,), checkpoint=path, **options)
    assert seen[3] > seen[2]
    unbroken = run_batch(Collatz(rounds), members, (100,), **options)
    np.testing.assert_array_equal(resumed, unbroken)
    finished = run_batch(Collatz(rounds), members, (100,), checkpoint=path, **options)
    np.testing.assert_array_equal(finished, unbroken)


def test_a_checkpoint_from_other_input_is_refused_and_kept(tmp_path):
    path = tmp_path / "run.npz"
    run_batch(Cube(), np.arange(4.0), (4,), checkpoint=path)
    saved = path.read_bytes()
    for members, seed in [(np.arange(4.0) + 1e-3, 0), (np.arange(4.0), 1)]:
        with pytest.raises(ValueError, match="other input"):
            run_batch(Cube(), members, (4,), seed=seed, checkpoint=path)
    assert path.read_bytes() == saved


def test_fingerprints_tell_functions_by_what_they_compute():
    def scaling(factor):
        return lambda x: factor * x

    digests = [checkpoint.fingerprint(f, []) for f in (scaling(2), scaling(2), scaling(3), abs)]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3


def test_progress_is_shown_when_asked_for(capsys):
    run_batch(Cube(), np.ones(50), (50,), cpu_sizes=CpuSizes(16), label="cubes", progress=True)
    assert "cubes" in capsys.readouterr().err
