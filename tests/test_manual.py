"""Every example in the current and the released manuals runs, and so does every notebook.

Each directory `manual-VERSION` holds the examples of that release's pages. Never edit them.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

lazy from docs.build_api import PAGE, render

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED_PAGES = sorted((ROOT / "tests").glob("manual-*/*.md"))
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "MPLBACKEND": "Agg",
}


class Examples(NamedTuple):
    """One page's Python blocks as a script, and the arguments of its commands."""

    script: str
    commands: tuple[tuple[str, ...], ...]


def read_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def read_examples(page):
    commands = tuple(
        tuple(shlex.split(line, comments=True))
        for line in "".join(read_blocks(page, "sh")).splitlines()
        if line.startswith(("rmatrix ", "spinfs "))
    )
    return Examples("\n".join(read_blocks(page, "python")), commands)


def get_pysr_marks(code):
    return [pytest.mark.pysr] if re.search("regress|_study", code) else []


def build_example_params(pages):
    """One parameter for each distinct set of examples, with the first page that has it as id."""
    first_pages = {}
    for page in pages:
        first_pages.setdefault(read_examples(page), page)
    return [
        pytest.param(
            examples, id=str(page.relative_to(ROOT)), marks=get_pysr_marks(examples.script)
        )
        for examples, page in first_pages.items()
        if examples.script or examples.commands
    ]


def build_notebook_param(path):
    return pytest.param(path, id=path.name, marks=get_pysr_marks(path.read_text(encoding="utf-8")))


def run_command(command, working_directory):
    options = {"cwd": working_directory, "env": os.environ | ENVIRONMENT, "timeout": 900}
    return subprocess.run(command, capture_output=True, text=True, **options)


EXAMPLE_PARAMS = build_example_params([*PAGES, *RELEASED_PAGES])


@pytest.mark.slow
@pytest.mark.parametrize("examples", EXAMPLE_PARAMS)
def test_examples_run(examples, tmp_path):
    (tmp_path / "page.py").write_text(examples.script, encoding="utf-8")
    process = run_command([sys.executable, "page.py"], tmp_path)
    assert process.returncode == 0, process.stderr
    for command in examples.commands:
        process = run_command(command, tmp_path)
        assert process.returncode in (0, 1), (command, process.stderr)
        assert "Traceback" not in process.stderr, command


def test_every_released_example_is_run_exactly_once():
    collected = [param.values[0] for param in EXAMPLE_PARAMS]
    assert RELEASED_PAGES
    assert all(collected.count(read_examples(page)) == 1 for page in RELEASED_PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == render(), "Run: python docs/build_api.py"


@pytest.mark.slow
@pytest.mark.parametrize("path", [build_notebook_param(path) for path in NOTEBOOKS])
def test_notebooks_run(path, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_SIZE", "small")
    (tmp_path / path.name).write_bytes(path.read_bytes())
    process = run_command(["jupyter", "execute", path.name], tmp_path)
    assert process.returncode == 0, process.stderr
