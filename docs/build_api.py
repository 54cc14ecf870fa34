"""Write api.md from the docstrings of everything that the packages export."""

import dataclasses
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = "# API reference\n\nBuilt from the docstrings by `python docs/build_api.py`."


def render() -> str:
    packages = map(importlib.import_module, ("rmatrix_jax", "spinfs"))
    parts = [part for package in packages for part in _module(package.__name__, package)]
    return "\n\n".join([INTRODUCTION, *filter(None, parts)]) + "\n"


def _module(name: str, module: Any) -> Iterator[str]:
    yield from (f"## {name}", _prose(module))
    own = [key for key, value in vars(module).items() if _defined_in(value, module)]
    members = {key: getattr(module, key) for key in getattr(module, "__all__", own)}
    for key, value in members.items():
        if inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value)):
            yield from _entry(key, value)
    for key, value in members.items():
        if inspect.ismodule(value):
            yield from _module(f"{name}.{key}", value)


def _defined_in(value: Any, module: Any) -> bool:
    return getattr(value, "__module__", None) == module.__name__ and value.__name__[0] != "_"


def _entry(name: str, value: Any) -> Iterator[str]:
    yield from (f"### {name}", _call(name, value), _prose(value))
    for key, member in vars(value).items() if inspect.isclass(value) else ():
        member = getattr(member, "__func__", member)
        if key[0] != "_" and isinstance(member, property) and member.__doc__:
            yield f"**`.{key}`** {_prose(member)}"
        elif key[0] != "_" and inspect.isfunction(member) and member.__doc__:
            yield f"**`.{key}({_parameters(member)})`** {_prose(member)}"


def _call(name: str, value: Any) -> str:
    """The signature, which for a result that users never build is left out."""
    if inspect.isclass(value):
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
        if not fields or fields[0].default is dataclasses.MISSING:
            return ""
    line = textwrap.fill(f"{name}({_parameters(value)})", 100, subsequent_indent="    ")
    return f"```text\n{line}\n```"


def _parameters(value: Any) -> str:
    def plain(parameter: inspect.Parameter) -> inspect.Parameter:
        default = parameter.default
        simple = default is parameter.empty or isinstance(default, str | int | float | tuple | None)
        return parameter.replace(annotation=parameter.empty, default=default if simple else ...)

    hidden = ("self", "cls", *(("parent", "name") if inspect.isclass(value) else ()))
    kept = [plain(p) for p in inspect.signature(value).parameters.values() if p.name not in hidden]
    return str(inspect.Signature(kept))[1:-1].replace("Ellipsis", "…")


def _prose(value: Any) -> str:
    """Sections of arguments become lists, and examples code blocks."""
    paragraphs = []
    for paragraph in inspect.cleandoc(value.__doc__ or "").split("\n\n"):
        if paragraph.startswith(">>>"):
            paragraph = f"```pycon\n{paragraph}\n```"
        elif re.match(r"(Args|Attributes):\n", paragraph):
            paragraph = re.sub(
                r"^    ([\w*, ]+): ", r"- `\1`: ", paragraph.split("\n", 1)[1], flags=re.M
            )
            paragraph = re.sub(r"^ +", "  ", paragraph, flags=re.M)
        paragraphs.append(re.sub(r"^(Returns|Raises):\n +", r"\1: ", paragraph))
    return "\n\n".join(paragraphs)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
