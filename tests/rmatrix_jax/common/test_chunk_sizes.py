"""Chunk sizes on an accelerator, whose free memory and failures are simulated."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rmatrix_jax._common import jobs, layout
from rmatrix_jax._common.batch import CpuSizes, Kernel, run_batch
from tests.rmatrix_jax.common.test_batch import Collatz, collatz_steps

NUMBERS = np.arange(20, 120)


@dataclass(frozen=True)
class Median(Kernel):
    def init(self, member, shared, key):
        return jnp.sort(member * jnp.arange(10_001))[5_000]


@pytest.fixture
def programs(monkeypatch):
    """Every stage that runs, with its layout and compiled program, and a hook before each call."""

    class Recorder(list):
        def before_call(self, stage, sizes):
            pass

    recorder, compile_stage = Recorder(), jobs.compile_stage

    def record_stage(stage, kernel, sizes, *arguments):
        program = compile_stage(stage, kernel, sizes, *arguments)

        def call_program(*arguments):
            recorder.before_call(stage, sizes)
            recorder.append((stage, sizes, program))
            return program(*arguments)

        return call_program

    monkeypatch.setattr(jobs, "compile_stage", record_stage)
    return recorder


def raise_allocation_failure():
    raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 1 bytes.")


@pytest.mark.parametrize("free_bytes", [2**22, 2**25])
def test_a_chunk_fits_and_fills_the_free_memory(free_bytes, programs, monkeypatch):
    monkeypatch.setattr(layout, "is_accelerator", lambda device: True)
    monkeypatch.setattr(layout, "measure_free_bytes", lambda devices: free_bytes)
    np.testing.assert_array_equal(run_batch(Median(), NUMBERS * 1.0, (100,)), NUMBERS * 5_000)
    used_bytes = programs[0][2].memory_analysis().temp_size_in_bytes
    assert free_bytes / 32 < used_bytes < free_bytes


def test_free_memory_is_the_least_of_the_devices():
    @dataclass
    class Device:
        used_bytes: int
        process_index = 0

        def memory_stats(self):
            return {"bytes_limit": 1000, "bytes_in_use": self.used_bytes}

    assert layout.measure_free_bytes([Device(100), Device(700)]) == 300


@pytest.mark.parametrize("convert", [np.asarray, jax.device_put])
@pytest.mark.parametrize("accelerator", [False, True])
def test_an_allocation_failure_halves_the_chunk(convert, accelerator, programs, monkeypatch):
    monkeypatch.setattr(layout, "is_accelerator", lambda device: accelerator)
    monkeypatch.setattr(layout, "measure_free_bytes", lambda devices: 2**11)

    def fail_after_first_chunk(stage, sizes):
        if programs and sizes.chunk_size > 4:
            raise_allocation_failure()

    programs.before_call = fail_after_first_chunk
    steps, _ = run_batch(Collatz(), convert(NUMBERS), (100,), shared=0, cpu_sizes=CpuSizes(16))
    assert steps.tolist() == [collatz_steps(n) for n in NUMBERS]
    assert programs[0][1].chunk_size > programs[-1][1].chunk_size == 4


def test_an_allocation_failure_after_training_repeats_no_round(programs):
    def fail_in_last_stage(stage, sizes):
        if stage is jobs.finish_rows and sizes.vmap_size > 4:
            raise_allocation_failure()

    programs.before_call = fail_in_last_stage
    numbers = NUMBERS[:16]
    steps, _ = run_batch(Collatz(200), numbers, (16,), shared=0, cpu_sizes=CpuSizes(16))
    assert steps.tolist() == [collatz_steps(n) for n in numbers]
    assert [stage for stage, *_ in programs].count(jobs.advance_rows) == steps.max()


def test_an_allocation_failure_of_a_single_element_is_raised(programs):
    programs.before_call = lambda stage, sizes: raise_allocation_failure()
    with pytest.raises(jax.errors.JaxRuntimeError, match="RESOURCE_EXHAUSTED"):
        run_batch(Collatz(), NUMBERS[:4], (4,), shared=0, cpu_sizes=CpuSizes(4))
