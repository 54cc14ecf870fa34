"""The packages' shape: what may import what, and what an import costs."""

import ast
import importlib.metadata
import importlib.util
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = {
    "rmatrix_jax": "_common algebra solver symbolic search files matrix_text plots cli",
    "spinfs": "chain models pair product degeneracy quantities backends setting "
    "dispatch observables summed factorized surfaces plots cli",
}
SOURCES = sorted(path for package in LAYERS for path in (ROOT / package).rglob("*.py"))


def imports(path, include_lazy=True):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if getattr(node, "is_lazy", False) and not include_lazy:
            continue
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_imports_point_only_to_earlier_layers():
    for path in SOURCES:
        package, layer = path.relative_to(ROOT).with_suffix("").parts[:2]
        order = LAYERS[package].split()
        allowed = order[: order.index(layer) + 1] if layer != "__init__" else ["_common"]
        allowed = {f"{package}.{name}" for name in allowed} | {"rmatrix_jax._common"}
        allowed |= {package} if layer == "cli" else set()
        # A package's lazy exports come from every layer.
        names = imports(path, include_lazy=layer != "__init__")
        used = {".".join(name.split(".")[:2]) for name in names}
        assert {name for name in used if name.split(".")[0] in LAYERS} <= allowed, path


def test_dependencies_are_bounded_and_are_the_ones_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {re.fullmatch(r"([\w-]+)>=[\d.]+", line)[1] for line in project["dependencies"]}
    modules = {name.split(".")[0] for path in SOURCES for name in imports(path)}
    modules.add("numba")  # quimb imports it.
    modules -= {*sys.stdlib_module_names, *LAYERS}
    owners = importlib.metadata.packages_distributions()
    assert {owners[module][0].lower().replace("_", "-") for module in modules} == declared


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import rmatrix_jax.cli, spinfs.cli", "jax numpy"),
        (
            "import rmatrix_jax as rj, spinfs; rj.solve, rj.integrability, spinfs.log_negativity",
            "quimb pysr sympy sklearn matplotlib",
        ),
    ],
)
def test_imports_stay_light(code, absent):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert not set(absent.split()) & set(loaded)


@pytest.mark.parametrize("package_name", ["rmatrix_jax", "spinfs", "spinfs.surfaces"])
def test_dir_and_star_import_give_every_export(package_name):
    package = importlib.import_module(package_name)
    exports = {name.rpartition(".")[2] for name in imports(Path(package.__file__))}
    assert set(dir(package)) == set(package.__all__) == exports - {"enable_double_mode"}
    namespace = {}
    exec(f"from {package_name} import *", namespace)
    for name in package.__all__:
        assert eval(name, namespace) is getattr(package, name)
    # Importing a submodule binds its name in the package, and would replace such an export.
    submodule_names = {module.name for module in pkgutil.iter_modules(package.__path__)}
    for name in submodule_names.intersection(package.__all__):
        assert getattr(package, name).__name__ == f"{package_name}.{name}"


def test_subpackages_resolve_their_public_modules_as_attributes():
    code = (
        "import rmatrix_jax.solver, rmatrix_jax.search, rmatrix_jax.symbolic, rmatrix_jax as rj\n"
        "assert rj.solver.losses is rj.losses and rj.solver.networks is rj.networks\n"
        "assert rj.search.walkers is rj.walkers and rj.symbolic.catalogue is rj.catalogue\n"
        "assert rj.solve is rj.solver.solve.solve and rj.explore is rj.search.explore.explore"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_packages_import_with_every_import_eager():
    code = (
        "import sys\n"
        f"sys.set_lazy_imports_filter(lambda name, *_: name.split('.')[0] not in {[*LAYERS]})\n"
        "import rmatrix_jax.cli, spinfs.cli\n"
        "assert 'quimb' in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
