"""Files that release 0.1.0 saved, of every kind, load with the contents that they had then.

`expected.json` maps each file name to its result kind and its expected values. The tests use only
documented public names. Never regenerate the `.npz` files or `expected.json`.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import sympy

import rmatrix_jax as rj
import spinfs

FIXTURE_DIRECTORY = Path(__file__).parent / "rmatrix_jax" / "saved" / "release-0.1.0"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text(encoding="utf-8"))
# Tolerance for values that are read from a file without any computation.
STORED_TOLERANCE = 1e-13


def encode_array(value):
    """Convert `value` to JSON data: its shape, and at most 48 evenly spaced elements."""
    array = np.asarray(value)
    element_indices = np.linspace(0, array.size - 1, min(array.size, 48)).round().astype(int)
    elements = array.ravel()[element_indices].astype(complex)
    encoded = {"shape": list(array.shape), "real": encode_floats(elements.real)}
    if np.any(elements.imag):
        encoded["imag"] = encode_floats(elements.imag)
    return encoded


def encode_floats(values):
    """Convert `values` to a list in which non-finite numbers are strings."""
    return [float(value) if np.isfinite(value) else str(value) for value in values]


def decode_elements(encoded):
    """Return the real and imaginary parts that `encode_array` stored, as one float array."""
    real_parts = encoded["real"]
    return np.array([real_parts, encoded.get("imag", [0.0] * len(real_parts))], dtype=float)


def encode_attributes(result, attribute_names):
    return {name: encode_array(getattr(result, name)) for name in attribute_names.split()}


def encode_points(points):
    return {name: encode_array(column) for name, column in points.items()}


def encode_expression(expression):
    """Describe `expression` by its symbols and its values, independently of SymPy's printer."""
    if expression is None:
        return None
    if expression.is_Relational:
        return {"non_negative": encode_expression(expression.gts - expression.lts)}
    symbols = sorted(expression.free_symbols, key=str)
    substitutions = [
        {symbol: sympy.Rational(offset + 2 * index, 17) for index, symbol in enumerate(symbols)}
        for offset in (1, 4, 23)
    ]
    return {
        "symbols": [str(symbol) for symbol in symbols],
        "has_floats": bool(expression.atoms(sympy.Float)),
        "values": encode_array([complex(expression.subs(each)) for each in substitutions]),
    }


def extract_solution(solution):
    values = encode_attributes(
        solution, "solved error tolerance residual u_max imag_max hamiltonian target steps"
    )
    values["history"] = encode_points(solution.history)
    u_max = float(np.nanmin(solution.u_max))
    real_points = u_max * np.array([-0.7, 0.2, 0.9])
    computed = {"raw": encode_array(solution.raw(real_points))}
    is_batch = np.ndim(solution.solved) > 0
    if is_batch or solution.solved:
        computed["R"] = encode_array(solution.R(real_points))
        computed["braided"] = encode_array(solution.braided(real_points))
        if imag_max := float(np.nanmax(solution.imag_max)):
            computed["complex_R"] = encode_array(solution.R(0.3j * min(imag_max, u_max)))
    if is_batch:
        computed["last_member_raw"] = encode_array(solution[-1].raw(real_points))
    else:
        values["has_message"] = bool(solution.message)
    return values | {"computed": computed}


def extract_integrability(result):
    values = encode_attributes(result, "passes residual tolerance")
    if np.ndim(result.passes) == 0 and not result.passes:
        values["computed"] = {"density": encode_array(result.explain().density)}
    return values


def extract_nearest(result):
    return encode_attributes(result, "hamiltonian distance")


def extract_walk(walk):
    return encode_attributes(walk, "hamiltonians learned walker lost history")


def extract_family(family):
    drawn_members = family.draw(2, seed=1)
    return encode_attributes(family, "dimension hits error hamiltonians") | {
        "name": family.name,
        "exact": bool(family.exact),
        "relations_found": bool(family.relations_found),
        "relations": [encode_expression(relation) for relation in family.relations],
        "couplings": encode_points(family.couplings),
        "contains_stored_members": bool(np.all(family.contains(family.hamiltonians[:2]))),
        "contains_drawn_members": bool(np.all(family.contains(drawn_members))),
    }


def extract_exploration(exploration):
    families = exploration.families
    return encode_attributes(exploration, "hamiltonians unplaced starts last_discovery") | {
        "families": [extract_family(family) for family in families],
        "unconfirmed_count": len(exploration.unconfirmed),
        "orbit_sizes": [len(orbit) for orbit in exploration.orbits],
        "holding_counts": [len(exploration.holding(each.hamiltonians[0])) for each in families],
    }


def extract_fit(fit):
    points = {str(symbol): np.array([0.1, 0.4, 0.7]) for symbol in fit.equation.free_symbols}
    return {
        "equation": encode_expression(fit.equation),
        "loss": encode_array(fit.loss),
        "complexity": fit.complexity,
        "score": None if fit.score is None else encode_array(fit.score),
        "computed": {"predict": encode_array(fit.predict(points))},
    }


def extract_front(front):
    return {
        "rows": [extract_fit(row) for row in front],
        "best": front.best.complexity,
        "highest_score": front.highest_score.complexity,
    }


def extract_study(study):
    return {
        "variable": study.variable,
        "keys": encode_array(list(study.fronts)),
        "loss": encode_array(study.values("loss")),
        "complexity": encode_array(study.values("complexity", "highest_score")),
        "last_front": extract_front(list(study.fronts.values())[-1][-1]),
    }


def extract_band(band):
    return encode_attributes(band, "lower upper") | {
        "along": band.along,
        "at": encode_points(band.at),
        "points": encode_points(band.points),
    }


def extract_catalogue(catalogue):
    return encode_attributes(catalogue, "entanglement epsilon samples unconverged") | {
        "points": encode_points(catalogue.points),
        "below_half_epsilon": encode_points(catalogue.below(catalogue.epsilon / 2).points),
    }


def extract_branch(branch):
    return {
        "equations": [encode_expression(equation) for equation in branch.equations],
        "conditions": [encode_expression(condition) for condition in branch.conditions],
        "points": encode_points(branch.points),
        "fit": None if branch.fit is None else extract_fit(branch.fit),
    }


def extract_discovery(discovery):
    roots = [] if discovery.equation is None else discovery.solve()
    return {
        "equation": encode_expression(discovery.equation),
        "branches": [extract_branch(branch) for branch in discovery.branches],
        "points": encode_points(discovery.points),
        "message": discovery.message,
        "target": discovery.target,
        "sites": discovery.sites,
        "evaluations": discovery.evaluations,
        "band": None if discovery.band is None else extract_band(discovery.band),
        "front": None if discovery.front is None else extract_front(discovery.front),
        "summary_is_json": bool(json.dumps(discovery.summary())),
        "computed": {"roots": [encode_expression(root) for root in roots]},
    }


LOADERS_AND_EXTRACTORS = {
    "solution": (rj.load, extract_solution),
    "integrability": (rj.load, extract_integrability),
    "nearest": (rj.load, extract_nearest),
    "walk": (rj.load, extract_walk),
    "exploration": (rj.load, extract_exploration),
    "discovery": (spinfs.surfaces.load, extract_discovery),
    "branch": (spinfs.surfaces.load, extract_branch),
    "band": (spinfs.surfaces.load, extract_band),
    "catalogue": (spinfs.surfaces.load, extract_catalogue),
    "fit": (spinfs.surfaces.load, extract_fit),
    "front": (spinfs.surfaces.load, extract_front),
    "study": (spinfs.surfaces.load, extract_study),
}


def compare_arrays(actual, expected, key_path, tolerance):
    if actual["shape"] != expected["shape"]:
        yield f"{key_path}: expected shape {expected['shape']}, got {actual['shape']}"
        return
    actual_elements, expected_elements = decode_elements(actual), decode_elements(expected)
    is_finite = np.isfinite(expected_elements).all(axis=0)
    if not np.array_equal(is_finite, np.isfinite(actual_elements).all(axis=0)):
        yield f"{key_path}: the indices of the non-finite elements differ"
        return
    # A family's couplings are of order 1, and one that vanishes holds CPU-dependent rounding.
    least_scale = 1 if ".couplings." in key_path else 0
    scale = np.abs(expected_elements[:, is_finite]).max(initial=least_scale)
    difference = np.abs(actual_elements - expected_elements)[:, is_finite].max(initial=0)
    if difference > tolerance * scale:
        yield f"{key_path}: difference {difference:.3g} exceeds {tolerance:g} * {scale:.3g}"


def compare_values(actual, expected, key_path, tolerance, computed_tolerance):
    """Yield one message per difference. `computed_tolerance` applies under the key "computed"."""
    if type(actual) is not type(expected):
        yield f"{key_path}: expected {expected!r:.80}, got {actual!r:.80}"
    elif isinstance(expected, dict) and "shape" in expected:
        yield from compare_arrays(actual, expected, key_path, tolerance)
    elif isinstance(expected, dict):
        for key, expected_value in expected.items():
            key_tolerance = computed_tolerance if key == "computed" else tolerance
            yield from compare_values(
                actual.get(key), expected_value, f"{key_path}.{key}", key_tolerance,
                computed_tolerance,
            )  # fmt: skip
    elif isinstance(expected, list) and len(actual) != len(expected):
        yield f"{key_path}: expected {len(expected)} items, got {len(actual)}"
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            yield from compare_values(*pair, f"{key_path}[{index}]", tolerance, computed_tolerance)
    elif actual != expected:
        yield f"{key_path}: expected {expected!r:.80}, got {actual!r:.80}"


def build_file_param(file_name):
    # `explain()`, which is called only for a failed test, takes seconds.
    is_slow = file_name == "integrability_fail.npz"
    return pytest.param(file_name, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize("file_name", [build_file_param(name) for name in EXPECTED])
def test_released_file_loads_with_expected_values(file_name):
    entry = EXPECTED[file_name]
    load_result, extract_values = LOADERS_AND_EXTRACTORS[entry["kind"]]
    result = load_result(FIXTURE_DIRECTORY / file_name)
    assert repr(result)
    actual = extract_values(result)
    tolerances = STORED_TOLERANCE, entry["computed_tolerance"]
    assert list(compare_values(actual, entry["values"], file_name, *tolerances)) == []


def test_every_released_file_has_expected_values():
    assert {path.name for path in FIXTURE_DIRECTORY.glob("*.npz")} == set(EXPECTED)
