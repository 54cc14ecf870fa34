"""A concrete batch: divided into chunks, computed, shown and checkpointed."""

import collections
import contextlib
import functools
import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
lazy import threadpoolctl
lazy from jax.experimental import multihost_utils

from .buffers import DeviceBuffer, HostBuffer
from .checkpoint import Checkpoint, Progress, fingerprint
from .kernel import Kernel, finish_rows, run_many, start_rows
from .layout import Layout
from .placement import Tree, fetch_to_host, prepare_upload, put_on_devices
from .precision import as_working, real_dtype
from .programs import Stage, advance_rows, compile_stage
from .progress import progress_bar
from .store import PathLike

type Span = tuple[int, int]
# Takes a function that gives the states in training, and the number of rounds taken.
type Report = Callable[[Callable[[], list[np.ndarray]], int], None]
type Chunks = Generator[tuple[Span, Tree]]
# Maps a block of inputs to the options and the arrays that identify the job in a checkpoint.
type Identify = Callable[[Tree], tuple[Any, Tree]]

FINGERPRINT_ROW_COUNT = 1 << 16


class Job:
    """Subclasses say how the chunks are computed. Checkpoints need a `HostBuffer`."""

    rounds: int | None = None
    identifying_arrays: Tree = None
    step: int

    def __init__(self, buffer: Any, identify: Identify) -> None:
        self.buffer, self.identify, self.finished = buffer, identify, 0

    def compute_chunks(self, resumed: Progress, report: Report) -> Chunks:
        raise NotImplementedError

    def list_spans(self) -> list[Span]:
        count = self.buffer.count
        starts = range(self.finished, count, self.step)
        # With nothing left to do, one empty chunk still tells the result's tree.
        return [(start, min(start + self.step, count)) for start in starts] or [(count, count)]

    def run(self, label: str, progress: bool | None, path: PathLike | None) -> Tree:
        checkpoint = None if path is None else Checkpoint(path, self.fingerprint)
        resumed = checkpoint.read() if checkpoint else Progress()
        self.finished, count, rounds = resumed.finished, self.buffer.count, self.rounds or 1
        with contextlib.ExitStack() as stack:
            bar = None
            if progress or self.rounds or count - self.finished > self.step:
                bar = stack.enter_context(progress_bar(count * rounds, label, progress))

            def report_progress(get_states: Callable[[], list[np.ndarray]], taken: int) -> None:
                if bar is not None:
                    running = min(self.step, count - self.finished)
                    bar.update(self.finished * rounds + taken * running - bar.n)
                if checkpoint and (self.finished == count or checkpoint.is_due()):
                    state = Progress(self.finished, self.buffer.leaves, get_states(), taken)
                    checkpoint.write(state, last=self.finished == count)

            chunks = self.compute_chunks(resumed, report_progress)
            for (start, stop), chunk in stack.enter_context(contextlib.closing(chunks)):
                if resumed.finished and start == resumed.finished:
                    self.buffer.write_chunk(0, start, _restore_leaves(resumed.results, chunk))
                self.buffer.write_chunk(start, stop, chunk)
                self.finished = stop
                report_progress(list, 0)
        return self.buffer.get_results()

    @functools.cached_property
    def fingerprint(self) -> str:
        def list_arrays() -> Iterator[np.ndarray]:
            yield from jax.tree.leaves(fetch_to_host(self.identifying_arrays))
            for start in range(0, self.buffer.count, FINGERPRINT_ROW_COUNT):
                stop = min(start + FINGERPRINT_ROW_COUNT, self.buffer.count)
                inputs = self.buffer.read_rows(start, stop, stop - start)[0]
                yield from jax.tree.leaves(self.identify(inputs)[1])

        options = self.identify(self.buffer.read_rows(0, 0, 0)[0])[0]
        return fingerprint((options, self.buffer.shape, real_dtype()), list_arrays())


def _restore_leaves(saved: Any, template: Tree) -> Tree:
    """Saved leaves as a tree. Format 1 also holds the solutions of real input as complex arrays."""
    leaves, structure = jax.tree.flatten(template)
    pairs = zip(saved, leaves, strict=True)
    return jax.tree.unflatten(structure, [x.real if np.isrealobj(like) else x for x, like in pairs])


class FunctionJob(Job):
    def __init__(
        self, function: Callable[[Tree], Tree], buffer: HostBuffer, identify: Identify, step: int
    ) -> None:
        super().__init__(buffer, identify)
        self.function, self.step = function, step

    def compute_chunks(self, resumed: Progress, report: Report) -> Chunks:
        for start, stop in self.list_spans():
            yield (start, stop), self.function(self.buffer.read_rows(start, stop, stop - start)[0])


class KernelJob(Job):
    def __init__(
        self,
        kernel: Kernel,
        buffer: HostBuffer | DeviceBuffer,
        identify: Identify,
        layout: Layout,
        common: Tree,
    ) -> None:
        super().__init__(buffer, identify)
        self.kernel, self.rounds = kernel, kernel.rounds
        self._set_layout(layout)
        upload = put_on_devices if self.rounds or buffer.count > self.step else prepare_upload
        common = jax.tree.map(
            lambda x: x if isinstance(x, jax.Array) else as_working(np.asarray(x)), common
        )
        self.common = upload(common, layout.replicated_sharding)
        self.identifying_arrays = kernel.identify_shared(self.common[0]), self.common[1]

    def compute_chunks(self, resumed: Progress, report: Report) -> Chunks:
        if self.layout.mesh.is_multi_process and isinstance(self.buffer, HostBuffer):
            self._check_hosts_agree(resumed)
        while True:
            try:
                yield from self._run_rounds(resumed, report) if self.rounds else self._run_whole()
                return
            except jax.errors.JaxRuntimeError as error:
                self._shrink_layout(error, self.layout.halve_chunk())

    def _set_layout(self, layout: Layout) -> None:
        self.layout, self.step = layout, layout.chunk_size * self.buffer.shard_count
        if layout.vmap_size < layout.chunk_size:
            # Part of a chunk takes part of the time, so a small batch is shared among the threads.
            group_count = math.ceil(self.buffer.count / (layout.thread_count * layout.vmap_size))
            self.step = min(self.step, max(group_count, 1) * layout.vmap_size)

    def _shrink_layout(self, error: Exception, smaller: Layout) -> None:
        """Go on with the smaller layout after an allocation failure; raise any other error."""
        # One host cannot change a collective program alone.
        can_shrink = smaller != self.layout and not self.layout.mesh.is_multi_process
        if "RESOURCE_EXHAUSTED" not in str(error) or not can_shrink:
            raise error
        self._set_layout(smaller)

    def _run_stage(self, stage: Stage, rows: Tree, counts: jax.Array) -> Tree:
        program = compile_stage(stage, self.kernel, self.layout, rows, self.common)
        return _call_program(program, rows, counts, self.common)

    def _run_whole(self) -> Chunks:
        spans, layout = self.list_spans(), self.layout
        if layout.thread_count == 1 or len(spans) == 1:
            for span in spans:
                yield span, self._run_stage(run_many, *self.buffer.read_chunk(*span, layout))
            return
        # BLAS threads would compete with ours for the same cores.
        with _find_blas().limit(limits=1), ThreadPoolExecutor(layout.thread_count) as pool:
            # A short queue keeps memory flat and lets Ctrl-C end the run soon.
            queue: collections.deque[tuple[Span, Future]] = collections.deque()
            try:
                for span in spans:
                    rows, counts = self.buffer.read_chunk(*span, layout)
                    program = compile_stage(run_many, self.kernel, layout, rows, self.common)
                    queue.append(
                        (span, pool.submit(_call_program, program, rows, counts, self.common))
                    )
                    while len(queue) > (0 if span == spans[-1] else 2 * layout.thread_count):
                        finished_span, future = queue.popleft()
                        yield finished_span, future.result()
            finally:
                pool.shutdown(cancel_futures=True)

    def _run_rounds(self, resumed: Progress, report: Report) -> Chunks:
        for start, stop in self.list_spans():
            rows, counts = self.buffer.read_chunk(start, stop, self.layout)
            states, count, taken = self._run_stage(start_rows, rows, counts), stop - start, 0
            # On other devices chunks have another size, and the run repeats this one.
            if start == resumed.finished and resumed.states and len(resumed.states[0]) == count:
                padded = np.minimum(np.arange(len(rows[1])), count - 1)
                saved = _restore_leaves([leaf[padded] for leaf in resumed.states], states)
                states, taken = put_on_devices(saved, self.layout.row_sharding), resumed.rounds
            while True:
                states, active_counts = self._continue_training(advance_rows, states, counts)
                taken += 1
                if not fetch_to_host(active_counts).any():
                    break
                report(functools.partial(_fetch_states, states, count), taken)
            yield (start, stop), self._continue_training(finish_rows, states, counts)

    def _continue_training(self, stage: Stage, states: Tree, counts: jax.Array) -> Tree:
        """After an allocation failure the chunk keeps its states, and runs in smaller groups."""
        while True:
            try:
                return self._run_stage(stage, states, counts)
            except jax.errors.JaxRuntimeError as error:
                self._shrink_layout(error, self.layout.halve_group())

    def _check_hosts_agree(self, resumed: Progress) -> None:
        digest = fingerprint((self.fingerprint, resumed.finished, resumed.rounds), ())
        digests = multihost_utils.process_allgather(np.frombuffer(digest.encode(), "u1"))
        if (digests != digests[0]).any():
            raise ValueError(
                "The hosts disagree on this batch. Every process must pass the same whole batch "
                "and see the same checkpoint file. To give each its own batch, call under "
                "`with jax.default_device(jax.local_devices()[0])`."
            )


def _call_program(program: Callable[..., Tree], *arguments: Tree) -> Tree:
    # The driver means to upload what it passes as NumPy arrays: host input, and the options.
    with jax.transfer_guard_host_to_device("allow"):
        # An allocation failure must surface here, before the chunk is written into the results.
        return jax.block_until_ready(program(*arguments))


def _fetch_states(states: Tree, count: int) -> list[np.ndarray]:
    return [leaf[:count] for leaf in jax.tree.leaves(fetch_to_host(states))]


@functools.cache
def _find_blas() -> Any:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")
