"""Our use of PySR against the source of the release from PyPI. Importing it would fetch Julia."""

import ast
import importlib.metadata

import pytest

from spinfs.surfaces import Settings
from spinfs.surfaces.expressions import BINARY, UNARY
from spinfs.surfaces.paper import pysr_child


def source(name):
    return ast.parse(importlib.metadata.distribution("pysr").locate_file(name).read_text("utf-8"))


def named(tree, name):
    return next(node for node in tree.body if getattr(node, "name", None) == name)


def annotations(method):
    return {a.arg: a.annotation for a in (*method.args.args, *method.args.kwonlyargs)}


def admits(annotation, value):
    match annotation:
        case ast.BinOp(left=left, right=right):
            return admits(left, value) or admits(right, value)
        case ast.Subscript(value=ast.Name(id="Literal"), slice=choices):
            return value in [each.value for each in getattr(choices, "elts", [choices])]
        case ast.Subscript(value=container):
            return admits(container, value)
        case ast.Name(id=name):
            return type(value).__name__ == name
    return value is None and ast.unparse(annotation) == "None"


@pytest.fixture(scope="module")
def module():
    return source("pysr/sr.py")


@pytest.mark.parametrize(
    "settings",
    [
        Settings(),
        Settings(division=True, batch_size=None, time_limit=None, stop_loss=1, nesting={}),
    ],
)
def test_every_argument_exists_and_has_its_type(module, settings):
    accepted = annotations(named(named(module, "PySRRegressor"), "__init__"))
    ours = pysr_child.arguments(settings.arguments(inputs=2, seed=0), accepted, "fit-0")
    assert ours["parallelism"] == "serial"
    assert set(ours) <= set(accepted)
    assert [name for name, value in ours.items() if not admits(accepted[name], value)] == []


def test_fit_takes_weights_and_gives_our_columns(module):
    regressor = named(module, "PySRRegressor")
    assert list(annotations(named(regressor, "fit")))[1:3] == ["X", "y"]
    assert "weights" in annotations(named(regressor, "fit"))
    assert "self.equations_ =" in ast.unparse(regressor)
    for column in pysr_child.COLUMNS:
        assert repr(column) in ast.unparse(module)


def test_pysr_knows_every_operator_that_we_offer():
    table = next(
        node.value
        for node in source("pysr/export_sympy.py").body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "sympy_mappings"
    )
    assert {name for name in UNARY | BINARY if name.isalpha()} <= {key.value for key in table.keys}
