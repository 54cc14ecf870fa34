"""Figures of solutions and searches. Each function returns a Matplotlib figure."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from .algebra import yang_baxter
from .solver.solution import Solution
from .symbolic.user_matrix import UserMatrix

__all__ = ["clusters", "entries", "error_map", "history"]

_FLOOR = 1e-17


def entries(solution: Solution, exact: Any = None) -> Figure:
    """R's entries and, given the closed form, their errors.

    `exact` is a SymPy matrix, a catalogue model or a function of u. It is first given the network's
    normalisation at each u. An unsolved network is drawn too, and the title says so.
    """
    _check_single(solution)
    u = np.linspace(-1, 1, 201) * solution.u_max
    R = np.asarray(solution.raw(u))
    compared = exact is not None
    figure, axes = plt.subplots(
        1, 1 + compared, figsize=(10 if compared else 6, 4), layout="constrained", squeeze=False
    )
    values, errors = axes[0, 0], axes[0, -1]
    truth = _matched(UserMatrix(exact, {})(u, 0 * u), R) if compared else None
    shown = _distinct_entries(R, max(float(min(solution.tolerance, 1e-2)), 1e-9))
    for number, (i, j) in enumerate(shown):
        colour = plt.get_cmap("tab10" if len(shown) <= 10 else "tab20")(number % 20)
        label = f"$R_{{{i},{j}}}$" if number < 20 else None
        values.plot(u, R[:, i, j].real, color=colour, label=label)
        if np.abs(R[:, i, j].imag).max() > 1e-2 * np.abs(R).max():
            values.plot(u, R[:, i, j].imag, "--", color=colour)
        if truth is not None:
            values.plot(u[::20], truth[::20, i, j].real, "o", color=colour, fillstyle="none")
            errors.semilogy(u, np.abs(R - truth)[:, i, j].clip(_FLOOR), ".", color=colour, ms=3)
    key = "real part solid, imaginary dashed" + (", closed form ○" if compared else "")
    values.set(xlabel="$u$", ylabel="entry of $R(u)$", title=key)
    if compared:
        errors.set(xlabel="$u$", ylabel="absolute error", title="difference from the closed form")
    for ax in axes[0]:
        ax.locator_params("x", nbins=5)
    figure.legend(loc="outside right center", ncols=1 + len(shown) // 13)
    figure.suptitle(_verdict(solution))
    return figure


def error_map(solution: Solution, *, paper: bool = False, ax: Any = None) -> Figure:
    """The relative Yang-Baxter error over (u, v); with `paper`, that of equation 4.13."""
    _check_single(solution)
    # An even count keeps the lines v = 0 and u = v, where the equation is trivial, off the grid.
    side = np.linspace(-1, 1, 60) * solution.u_max
    u, v = np.meshgrid(side, side * 0.99)
    measure = yang_baxter.error_over_product if paper else yang_baxter.error
    errors = np.asarray(measure(yang_baxter.difference_form(solution.raw), u, v)).clip(_FLOOR)
    ax = _axes(ax, (5, 4))
    inside = np.ma.masked_where(np.abs(u - v) > solution.u_max, errors)
    mesh = ax.pcolormesh(u[0], v[:, 0], inside, norm=LogNorm())
    label = "the paper's error 4.13" if paper else "relative Yang-Baxter error"
    ax.figure.colorbar(mesh, ax=ax, label=label)
    ax.set(xlabel="$u$", ylabel="$v$", title=_verdict(solution), aspect="equal")
    return ax.figure


def history(runs: Any, term: str = "yang_baxter", *, ax: Any = None) -> Figure:
    """Losses during training.

    Args:
        runs: one solution, for all its losses; a dict of named solutions, to compare their `term`;
            or a `Walk`, for each walker's Yang-Baxter loss.
    """
    ylabel, first = "loss", runs
    if isinstance(runs, Mapping):
        curves = {name: run.history[term] for name, run in runs.items()}
        ylabel, first = f"{_readable(term)} loss", next(iter(runs.values()))
    elif isinstance(runs, Solution):
        _check_single(runs)
        curves = {_readable(name): curve for name, curve in runs.history.items()}
    else:
        curves = {f"_{number}": curve for number, curve in enumerate(runs.history)}
        ylabel = "Yang-Baxter loss"
    by_epoch = not isinstance(first, Solution) or "learning_rate" in first.history
    ax = _axes(ax, (6, 4))
    for name, curve in curves.items():
        steps = np.arange(len(curve)) + by_epoch
        ax.semilogy(steps, np.clip(curve, _FLOOR, None), "-" if by_epoch else "o-", label=name)
    ax.set(xlabel="epoch" if by_epoch else "Levenberg-Marquardt step", ylabel=ylabel)
    ax.xaxis.get_major_locator().set_params(integer=True)
    if isinstance(first, Solution):
        ax.legend()
    return ax.figure


def clusters(found: Any) -> Figure:
    """The t-SNE and ICA maps from `walkers.cluster`, coloured by cluster."""
    figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    for ax, name, points in zip(axes, ("t-SNE", "ICA"), (found.tsne, found.ica), strict=True):
        for label in np.unique(found.labels):
            ax.scatter(*points[found.labels == label].T, label=f"cluster {label}")
        ax.set(xlabel=f"{name} 1", ylabel=f"{name} 2", title=name)
        ax.locator_params("x", nbins=5)
    axes[0].legend()
    return figure


def _axes(ax: Any, size: tuple[float, float]) -> Any:
    return ax or plt.subplots(figsize=size, layout="constrained")[1]


def _check_single(solution: Solution) -> None:
    if np.ndim(solution.status):
        raise ValueError("Plot one member of the batch at a time: solution[i].")


def _verdict(solution: Solution) -> str:
    return f"{'solved' if solution.solved else 'NOT solved'}, error {solution.error:.1e}"


def _readable(name: str) -> str:
    names = {"yang_baxter": "Yang-Baxter", "hamiltonian": "Hamiltonian", "rtt": "RTT"}
    return names.get(name, name.replace("_", " "))


def _matched(exact: np.ndarray, R: np.ndarray) -> np.ndarray:
    if exact.shape != R.shape:
        raise ValueError(f"The closed form has shape {exact.shape[1:]}, but R has {R.shape[1:]}.")
    overlap = (exact.conj() * R).sum((1, 2), keepdims=True)
    return exact * overlap / (np.abs(exact) ** 2).sum((1, 2), keepdims=True)


def _distinct_entries(R: np.ndarray, tolerance: float) -> list[tuple[int, int]]:
    """The entries that are neither zero nor equal to an earlier one."""
    curves, kept = [np.zeros(len(R))], []
    for i, j in np.ndindex(R.shape[1:]):
        if all(np.abs(R[:, i, j] - curve).max() > tolerance for curve in curves):
            curves.append(R[:, i, j])
            kept.append((i, j))
    return kept
