"""One number as Python, Mathematica, MATLAB, Fortran or a person writes it.

The text is parsed and only its arithmetic is followed. It never runs as code.
"""

import ast
import cmath
import operator
import re
from collections.abc import Callable

_MAX_LENGTH = 400
_TOKEN = re.compile(
    r"(?P<digits>\d+\.?\d*|\.\d+)(?:`+[\d.]*)?(?:(?:[eEdD]|\*\^)(?P<power>[+-]?\d+))?"
    r"|(?P<name>[A-Za-z][A-Za-z0-9.]*)|(?P<sign>\*\*|[-+*/^()\[\]])|(?P<other>\S)"
)
_SIGNS = {"^": "**", "[": "(", "]": ")"}
_SYMBOLS = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "π": " pi ", "ⅈ": "i"})
_CONSTANTS = dict.fromkeys(["i", "j", "im"], 1j) | {"pi": cmath.pi}
_FUNCTIONS: dict[str, Callable[[complex], complex]] = {
    # Adding zero clears a negative zero, which would pick the other side of the branch cut.
    "sqrt": lambda z: cmath.sqrt(z + 0j),
    **{name: getattr(cmath, name) for name in ["exp", "sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **dict.fromkeys(["float64", "complex128", "int64"], complex),
}
_OPERATORS: dict[type, Callable[..., complex]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: lambda base, power: (base + 0j) ** power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


class UnusableNumberError(ValueError):
    """The text is a number, but not a finite one or not clearly which."""


def parse_number(text: str) -> complex:
    """A finite real or complex number, or a ValueError that says what is wrong with the text.

    >>> parse_number("1/2 - 3 I/4"), parse_number("(1.5e-1+2j)"), parse_number("Sqrt[4]")
    ((0.5-0.75j), (0.15+2j), (2+0j))
    """
    text = text.strip()
    shown = repr(text if len(text) <= 40 else text[:37] + "...")
    plain = text.translate(_SYMBOLS)
    if re.fullmatch(r"\d+([-/])\d+\1\d+", plain):
        raise UnusableNumberError(
            f"{shown} looks like a date, which is what a spreadsheet makes of a fraction. "
            "Write it as a decimal."
        )
    if re.search(r"/\s*[\d.]+[ijIJ]", plain):
        raise UnusableNumberError(
            f"{shown} is ambiguous: i may be above or below the line. Write it like 3i/4."
        )
    if re.fullmatch(r"\(\s*[\d.]+\s*\)", plain):
        raise UnusableNumberError(
            f"{shown} is ambiguous: in a spreadsheet, brackets may mean a negative number. "
            "Write it with its sign."
        )
    try:
        if len(text) > _MAX_LENGTH:
            raise SyntaxError
        if re.fullmatch(r"[-+]?(nan|inf|infinity)", plain, re.IGNORECASE):
            raise OverflowError
        value = _evaluate(ast.parse(_as_python(plain), mode="eval").body)
        if not cmath.isfinite(value):
            raise OverflowError
    except ArithmeticError:
        raise UnusableNumberError(f"{shown} is not a finite number.") from None
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise ValueError(
            f"{shown} is not a number. Write it like 0.5, 1e-3, 1/2, 1-2i or sqrt(2)/2."
        ) from None
    return value


def _as_python(text: str) -> str:
    """The same expression in Python's spelling, with every product written out."""
    words, after_value = [], False
    for token in _TOKEN.finditer(text):
        if token["digits"]:
            # Two numbers side by side are two entries, or a mixed fraction, but never a product.
            if after_value:
                raise SyntaxError
            word = repr(float(f"{token['digits']}e{token['power'] or 0}")).replace("inf", "1e999")
        elif token["name"]:
            word = re.sub(r"^(np|numpy|math|cmath)\.", "", token["name"]).lower()
            if word not in _CONSTANTS and word not in _FUNCTIONS:
                raise SyntaxError
        elif token["sign"]:
            word = _SIGNS.get(token["sign"], token["sign"])
        else:
            raise SyntaxError
        if after_value and (token["name"] or word == "("):
            words.append("*")
        words.append(word)
        after_value = bool(token["digits"]) or word in _CONSTANTS or word == ")"
    return " ".join(words)


def _evaluate(node: ast.expr) -> complex:
    match node:
        case ast.Constant(value=float(value)):
            return complex(value)
        case ast.Name(id=name) if name in _CONSTANTS:
            return complex(_CONSTANTS[name])
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left), _evaluate(right))
        case ast.Call(ast.Name(id=name), [argument], []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](_evaluate(argument))
    raise SyntaxError
