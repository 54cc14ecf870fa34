"""From one integrable point to the component through it, with its relations."""

import numpy as np

from .._common.linear_algebra import svd
from ..algebra.tensors import dagger
from .component import ON_FAMILY, WALKERS, Component
from .ideal import Ideal, find_ideal
from .tracking import CONVERGED, correct, deflate, frames, walk
from .variety import Variety, unit

_MEMBERS = 4 * WALKERS
_REFITS = 2


def trace(variety: Variety, point: np.ndarray, rng: np.random.Generator) -> Component | None:
    """The smooth piece of the variety at `point`, as yet without relations."""
    equations = variety.equations
    jet = deflate(equations, point, rng)
    if jet is None:
        return None
    if len(jet) == variety.size and (flat := _flat(variety, jet, rng)):
        return flat
    path = walk(equations, np.tile(jet, (WALKERS, 1)), 6, rng)
    if path is None:
        return None
    points = unit(path[..., : variety.size]).reshape(-1, variety.size)
    _, sizes, directions = svd(points, full_matrices=False)
    tangents = frames(equations, path[-1, :1]).tangent_projectors[0, : variety.size]
    dimension = np.linalg.matrix_rank(tangents, 1e-7)
    nullity = frames(equations, points[-WALKERS:]).nullity.min()
    component = Component(variety, directions[sizes > 1e-9], path[-1], int(dimension), int(nullity))
    return _within_span(component, points[-WALKERS:], rng)


def _flat(variety: Variety, point: np.ndarray, rng: np.random.Generator) -> Component | None:
    """The tangent space at a smooth point, if all of it is integrable. Most families are so."""
    here = frames(variety.equations, point[None])
    dimension = int(here.nullity[0])
    mixtures = variety.normal(rng, WALKERS + dimension, dimension)
    guesses = unit(mixtures @ here.directions[0, :dimension])
    if correct(variety.equations, guesses[:4], steps=0)[1].max() > 1e-11:
        return None
    points = correct(variety.equations, guesses, steps=2)[0]
    span = svd(points, full_matrices=False)[2][:dimension]
    return Component(variety, span, points[:WALKERS] @ dagger(span), dimension, dimension)


def _within_span(
    component: Component, points: np.ndarray, rng: np.random.Generator
) -> Component | None:
    """The same with walkers in the span, where steps are cheaper and roots often simple."""
    equations = component.equations
    starts = correct(equations, unit(points @ dagger(component.span)), steps=2)[0]
    here = frames(equations, starts)
    smooth = starts[here.clear & (here.nullity == component.dimension)]
    if not len(smooth):
        jet = deflate(equations, starts[here.margin.argmax()], rng)
        if jet is None:
            return None
        smooth = jet[None]
    path = walk(equations, np.resize(smooth, (WALKERS, smooth.shape[1])), 8, rng)
    return None if path is None else component.replace(jets=path[-1])


def describe(component: Component, point: np.ndarray, rng: np.random.Generator) -> Component:
    """The component traced from `point`, with its relations.

    A walk that slipped on to a neighbouring component would give the relations of their union. So
    a curved one is traced a second time, and the tighter description is kept.
    """
    first = _with_relations(component, rng)
    again = None if first.is_flat else trace(first.variety, point, rng)
    if (
        again is None
        or (again.dimension, again.nullity) != (first.dimension, first.nullity)
        or (first.misfit(again.points) > 100 * ON_FAMILY).any()
    ):
        return first
    return max(first, _with_relations(again, rng), key=lambda each: each.ideal.tightness)


def _with_relations(component: Component, rng: np.random.Generator) -> Component:
    best = _fitted(component, rng)
    for _ in range(_REFITS):
        if best.ideal.cuts_out and best.ideal.exact:
            break
        # Walkers that are still close together leave the fit undecided.
        path = None if component.is_flat else walk(component.equations, component.jets, 20, rng)
        component = component if path is None else component.replace(jets=path[-1])
        best = max(best, _fitted(component, rng), key=lambda each: each.ideal.tightness)
    return best


def _fitted(component: Component, rng: np.random.Generator) -> Component:
    """The same with those relations that also hold on members that the fit has not seen."""
    variety = component.variety

    def draw(count: int) -> np.ndarray:
        return component.points_of(component.wander(count, rng))

    jets = component.wander(_MEMBERS, rng)
    if not len(jets):
        return component
    tangents = component.tangents(jets) @ variety.to_couplings
    if variety.ansatz.allows_shift:
        shifts = np.broadcast_to(variety.shift, (len(jets), 1, len(variety.shift)))
        tangents = np.concatenate([tangents, shifts], axis=1)
    members = variety.couplings(component.points_of(jets), rng)
    ideal = find_ideal(
        members,
        tangents,
        lambda count: np.concatenate([members, variety.couplings(draw(count), rng)])[-count:],
    )
    fresh = draw(WALKERS)
    for candidate in (ideal, Ideal(ideal.linear, cuts_out=False)):
        described = component.replace(ideal=candidate)
        if len(fresh) and (described.breach(fresh) < ON_FAMILY).all():
            return described
    return component


def escapes(component: Component, rng: np.random.Generator) -> tuple[bool, np.ndarray]:
    """Whether a larger component holds this one, and integrable points found just off it.

    The search is held to a slice across the component that misses it by a small offset. A larger
    component meets that slice close by, at every point of this one.
    """
    offset, bases, tries = 0.01, 6, 8
    variety = component.variety
    jets = np.repeat(component.jets[:bases], tries, axis=0)
    points = component.points_of(jets)
    here = frames(variety.equations, points)
    tangents = component.tangents(jets)
    along = dagger(tangents) @ tangents
    noise = variety.normal(rng, len(points), 1, variety.size)
    away = unit((noise @ (here.tangent_projectors - along))[:, 0])
    starts = unit(points + offset * away)
    # The slice holds the start and the directions normal to both the component and the offset.
    subspaces = np.eye(variety.size)[None] - along.conj() - _outer(away) + _outer(starts)
    ends, norms = correct(variety.equations, starts, steps=60, damping=1.0, subspaces=subspaces)
    solved = norms < 2 * CONVERGED
    close = solved & (np.linalg.norm(ends - points, axis=1) < 10 * offset)
    return bool(close.reshape(bases, tries).any(axis=1).sum() > bases // 2), ends[solved]


def _outer(rows: np.ndarray) -> np.ndarray:
    return rows[:, :, None] * rows[:, None, :].conj()
