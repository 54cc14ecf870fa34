"""The default method: find product eigenstates, certify them, and recover exact equations."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import jax
import numpy as np
import sympy
from threadpoolctl import threadpool_limits

from rmatrix_jax._common.precision import by_precision
from spinfs.backends.fermions import fermion_axes
from spinfs.factorized import factorization
from spinfs.observables import ground_energy
from spinfs.surfaces.band import zero_band
from spinfs.surfaces.exact.conditions import find_conditions, satisfied
from spinfs.surfaces.exact.couplings import Couplings, read_couplings
from spinfs.surfaces.exact.eigenstates import find_eigenstates
from spinfs.surfaces.exact.equations import branch_equations
from spinfs.surfaces.exact.variety import Variety
from spinfs.surfaces.exact.zero_set import ZeroSet
from spinfs.surfaces.points import check_count
from spinfs.surfaces.results import Branch, Discovery
from spinfs.surfaces.space import Space

_FRESH_POINTS = 128
_LEAST_BATCH = 40
_PATCH_POINTS = 16
_FAILED_SEEDS = 3


@dataclass
class _Judge:
    """The true ground state's verdict on rows of parameters, with a count of the calls."""

    space: Space
    requested_sites: int | None
    sites: int | None = None
    evaluations: int = 0
    bloch: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 3)))  # of the latest rows

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.zeros(0, bool)
        # An arbitrary chain keeps a term that vanishes on a branch from changing the size on which
        # that is judged. Repeats spare a small batch a compilation of its own.
        filler = self.space.draw(1, np.random.default_rng(0))
        batch = np.vstack(
            [rows, filler, np.resize(rows, (max(_LEAST_BATCH - len(rows), 0), rows.shape[1]))]
        )
        verdict = factorization(self.space.chain(batch), sites=self.requested_sites, progress=False)
        self.sites, self.bloch = verdict.sites, np.asarray(verdict.product.bloch)[: len(rows)]
        self.evaluations += len(batch)
        return np.asarray(verdict.factorized)[: len(rows)]


# The matrices are small, and on a busy machine BLAS threads only wait for one another.
@threadpool_limits.wrap(limits=1, user_api="blas")
def discover_exactly(
    space: Space,
    target: str,
    seed: int,
    *,
    sites: int | None = None,
    starts: int = 255,
    max_degree: int = 12,
) -> Discovery:
    starts, max_degree = check_count(starts, "starts"), check_count(max_degree, "max_degree")
    if sites is not None and check_count(sites, "sites") % 2:
        raise ValueError(
            f"sites must be even, so that a two-site pattern fits the ring, not {sites}."
        )
    rng, judge = np.random.default_rng(seed), _Judge(space, sites)
    # Compiling is most of a first call, and it leaves Python and a second core free.
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(_read_and_compile, space, sites)
        judge(space.draw(1, rng))  # refuses a size that it cannot solve before any work is done
    couplings = reading.result()
    roots = find_eigenstates(space, couplings, starts, rng)
    certified = judge(roots)
    rows = roots[certified]
    states = judge.bloch[certified] if len(roots) else judge.bloch[:0]

    branches: list[Branch] = []
    unexplained, known = np.ones(len(rows), bool), []
    # A second pass takes up points that solve a branch's equations but not its conditions.
    while couplings is not None and unexplained.any():
        new, leftover = _zero_sets(
            space, couplings, rows[unexplained], states[unexplained], max_degree, rng
        )
        new = [zeros for zeros in new if zeros.equations not in known]
        known += [zeros.equations for zeros in new]
        for zeros in sorted(new, key=lambda zeros: -zeros.dimension):
            members = unexplained & zeros.contains(rows)
            if not members.any():
                continue
            hints = [e for equations in known if equations != zeros.equations for e in equations]
            branch = _confirmed(zeros, rows[members], hints, judge, rng)
            if branch is not None:
                branches.append(branch)
                members &= satisfied(branch.conditions, zeros, rows, _margin())
            unexplained &= ~members
        if not new or unexplained.sum() <= leftover:
            break

    branches.sort(key=_importance)
    stray = space.points(rows[unexplained])
    points = {n: np.concatenate([*(b.points[n] for b in branches), stray[n]]) for n in space.names}
    message = _message(branches, int(unexplained.sum()), len(roots), couplings, judge, max_degree)
    if space.chain(space.draw(1, rng)).span > 2:
        message += " Longer periods than two sites, which these terms allow, were not sought."
    band = None
    whole = branches and len(branches[0].equations) == 1 and not branches[0].conditions
    if judge.sites is None and not whole and not unexplained.any():
        band = zero_band(space.model, space.ranges, target, where=space.where, seed=seed)
    return Discovery(tuple(branches), points, message, target, judge.sites, judge.evaluations, band)


def _read_and_compile(space: Space, sites: int | None) -> Couplings | None:
    """The couplings, with the infinite chain's energy compiled on the way."""
    chain = space.chain(space.draw(_LEAST_BATCH, np.random.default_rng(0)))
    if sites is None and fermion_axes(chain.strings) is not None:
        with jax.default_device(jax.local_devices()[0]):  # other hosts must not wait for this
            ground_energy(chain, progress=False)
    return read_couplings(space)


def _zero_sets(
    space: Space,
    couplings: Couplings,
    rows: np.ndarray,
    states: np.ndarray,
    max_degree: int,
    rng: np.random.Generator,
) -> tuple[list[ZeroSet], int]:
    """Equations for the branch through one row after another, and how many rows none covers."""
    # The fit is best conditioned around a chain whose couplings are neither extreme nor tiny.
    sizes = abs(couplings(couplings.atom_values(rows))).max(axis=1)
    order = np.argsort(abs(np.argsort(np.argsort(sizes)) - len(rows) / 3))
    covered, failures = np.zeros(len(rows), bool), 0.0
    found: list[ZeroSet] = []
    for index in order:
        if covered[index] or failures >= _FAILED_SEEDS:
            continue
        variety = Variety.through(couplings, rows[index], states[index], rng)
        equations = branch_equations(variety, rows[index], max_degree, rng) if variety else None
        if equations is None or not (zeros := ZeroSet(space, equations)).contains(rows[[index]]):
            failures += 1 if variety else 0.1
            continue
        covered |= zeros.contains(rows)
        if all(zeros.equations != other.equations for other in found):
            found.append(zeros)
    return found, int((~covered).sum())


def _confirmed(
    zeros: ZeroSet,
    near: np.ndarray,
    hints: list[sympy.Expr],
    judge: _Judge,
    rng: np.random.Generator,
) -> Branch | None:
    """The branch, judged on fresh solutions of its equations; None if no patch is factorized."""
    rows = zeros.sample(_FRESH_POINTS, near, rng)
    factorized = judge(rows)
    if not factorized.any():
        return None
    if zeros.dimension and not factorized.all():
        # Where the ranges only touch a branch, or an equation is missing, no patch is factorized.
        moved = zeros.around(rows[factorized][:_PATCH_POINTS], min(30 * _margin(), 0.1), rng)
        if not judge(moved).any():
            return None
    conditions = find_conditions(zeros, rows, factorized, judge, hints, _margin())
    return Branch(zeros.equations, conditions, zeros.space.points(rows[factorized]))


def _margin() -> float:
    """The share of the ranges within which a verdict next to a boundary is not trusted."""
    return by_precision(1e-4, 5e-2)


def _importance(branch: Branch) -> tuple:
    tied = len(branch.equation.free_symbols)
    positive = all(values.max() >= 0 for values in branch.points.values())
    return (
        len(branch.equations) != 1,
        len(branch.equations),
        -tied,
        not positive,
        len(str(branch)),
        str(branch),
    )


def _message(
    branches: list[Branch],
    strays: int,
    roots: int,
    couplings: Couplings | None,
    judge: _Judge,
    max_degree: int,
) -> str:
    size = "the infinite chain" if judge.sites is None else f"a ring of {judge.sites} sites"
    if not branches and not strays:
        reason = (
            f"A product state is an eigenstate at {roots} points, but never the ground state "
            f"of {size}"
            if roots
            else "No product state that repeats every one or two sites is even an eigenstate"
        )
        return f"No factorization surface was found in these ranges. {reason}."
    sentences = [f"Certified on {size}, with {judge.evaluations} ground states."]
    if branches and len(branches[0].equations) != 1:
        kind = "has fewer dimensions" if branches[0].equations else "is a whole region"
        sentences.append(f"There is no surface: the factorized set {kind}.")
    if strays:
        reason = (
            "the model's couplings could not be read as formulas (write them with arithmetic and "
            "NumPy's or JAX's functions, without `if` or `math`)"
            if couplings is None
            else f"no polynomial up to degree {max_degree} could be established for them"
        )
        sentences.append(
            f"{strays} factorized points have no equation, because {reason}. They are in .points, "
            "which spinfs.surfaces.regress can pass to PySR."
        )
    return " ".join(sentences)
