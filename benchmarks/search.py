"""The speed of testing, finding and mapping integrable Hamiltonians, against T.

Each job runs in a new process with no compilation cache.
"""

from .harness import new_process, paper_seconds, print_table

_TEST = """
import time, numpy as np, rmatrix_jax as rj
rng = np.random.default_rng()
H = rng.normal(size=(10**6, 4, 4)) + 1j * rng.normal(size=(10**6, 4, 4))
H[::2] = rj.from_paulis(dict(zip(["XX", "YY", "ZZ"], rng.normal(size=(3, len(H) // 2)))))
test = rj.integrability
start = time.perf_counter()
passes = test(H).passes
print(time.perf_counter() - start)
assert passes[::2].all() and not passes[1::2].any()
"""

_FIND = """
import time, numpy as np, rmatrix_jax as rj
start = time.perf_counter()
H = rj.explore("8-vertex", starts=150_000).hamiltonians
seconds = time.perf_counter() - start
assert rj.integrability(H).residual.max() < 1e-12
H = np.unique(H.round(6), axis=0)
print(seconds, len(H), (np.count_nonzero(H, axis=(1, 2)) == 8).sum())
"""

_MAP = """
import rmatrix_jax as rj
found = rj.explore({!r})
relations = [family.relations for family in found.families if family.relations_found]
print(f"{{len(found.families)}} families, {{len(relations)}} with relations")
"""


def main() -> None:
    T = paper_seconds()
    rows = []

    def add(job: str, seconds: float, outcome: str, limit: float | None, ok: bool = True) -> None:
        met = "" if limit is None else "yes" if ok and seconds <= limit * T else "NO"
        rows.append((job, outcome, seconds, seconds / T, f"{limit:g} T" if limit else "", met))

    add("Test a million d = 2 Hamiltonians, first call", float(new_process(_TEST)[1]), "", 0.1)
    seconds, distinct, full = map(float, new_process(_FIND)[1].split())
    outcome = f"{distinct:,.0f} models, {full:,.0f} of them with eight entries"
    add("Find 30,000 eight-vertex models at 1e-12", seconds, outcome, 1, full >= 30_000)
    for name, limit in {"6-vertex": 1, "su2xsu2": None, "15-vertex": None, "19-vertex": 10}.items():
        add(f"The {name} map, whole process", *new_process(_MAP.format(name)), limit)
    print(f"T = {T:.1f} s")
    print_table(("Job", "Outcome", "Seconds", "In T", "Target", "Met"), rows)


if __name__ == "__main__":
    main()
