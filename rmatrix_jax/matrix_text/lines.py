"""The text of each row of a written matrix, without comments and brackets."""

import re
from typing import NamedTuple

_COMMENT = re.compile(
    r"\(\*.*?\*\)|/\*.*?\*/|^[ \t]*(?:%|//|!)[^\n]*"
    r"|#(?!N/A|[A-Z/0]+[!?])[^\n]*"  # but not a spreadsheet's #DIV/0!
    # After an entry only words make a comment: "50 %" and "1 // 2" must not lose their meaning.
    r"|(?<=[\s;,\]}])(?:%+|//|!) *[^\W\d][^\n]*",
    re.DOTALL | re.MULTILINE,
)
_NESTED_LIST = re.compile(r"\[\s*\[|\{\s*\{")
_ONE_LIST = re.compile(r"^([^\n=\[]*= *)? *\[(?=[^\]]*[;\n])[\s\d.,;+\-−/()ij]{3}", re.MULTILINE)
# What may stand beside a list on its own lines. Anything else, such as a factor, could change it.
_BEFORE = re.compile(
    r"(.*[=:]\s*)?(([\w.]*(array|matrix|tensor)|MatrixForm|N)\s*[(\[]\s*)*", re.IGNORECASE
)
_AFTER = re.compile(r"(,\s*(dtype\s*=\s*[\w.'\"]+|shape=\(.*?\)))*[\s)\];,]*")


class Line(NamedTuple):
    number: int
    text: str


def matrix_lines(text: str) -> tuple[list[Line], bool]:
    """The lines that may hold a row, and whether titles and labels may be among them."""
    text = re.sub(r"\r\n?", "\n", text).replace("\ufeff", "")
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    if opening := _NESTED_LIST.search(text):
        return _list_rows(text, opening.start(), nested=True), False
    if opening := _ONE_LIST.search(text):
        return _list_rows(text, text.index("[", opening.start()), nested=False), False
    lines = (re.sub(r"^\s*[\[{](.*)[\]}][\s,;]*$", r"\1", line) for line in text.split("\n"))
    return [Line(number, line) for number, line in enumerate(lines, 1)], True


def _list_rows(text: str, start: int, nested: bool) -> list[Line]:
    """A list of lists, or MATLAB's single list whose rows end at semicolons or line ends."""
    groups, stop = _inner_brackets(text, start)
    _check_alone(text, start, stop)
    if nested:
        ends = [start + 1, *(end + 1 for _, end in groups)]
        for first, last in zip(ends, [*(begin - 1 for begin, _ in groups), stop - 1], strict=True):
            if stray := re.search(r"[^\s,;\\]+", text[first:last]):
                line = _line_at(text, first + stray.start())
                raise ValueError(f"Line {line}: {stray[0][:40]!r} stands outside the rows.")
    else:
        groups = [row.span() for row in re.compile(r"[^;\n]+").finditer(text, start + 1, stop - 1)]
    return [
        Line(_line_at(text, begin), " ".join(text[begin:end].replace("\\\n", "").split()))
        for begin, end in groups
    ]


def _check_alone(text: str, start: int, stop: int) -> None:
    if second := _NESTED_LIST.search(text, stop):
        line = _line_at(text, second.start())
        raise ValueError(f"Line {line} starts a second matrix. Keep one in each file.")
    # An expression runs on over a line break that has an operator or a bracket beside it.
    above, _, before = text[:start].rpartition("\n")
    if not before.strip() and above.rstrip().endswith(tuple("*/([@\\")):
        before = above.rstrip().rpartition("\n")[2].rstrip("\\")
    after, _, below = text[stop:].partition("\n")
    if re.match(r"\s*[)\]]*\s*[-+*/.@] *[\w({]", below):
        after, stop = below.lstrip().partition("\n")[0], len(text) - len(below.lstrip())
    for pattern, beside, place in [(_BEFORE, before, start), (_AFTER, after, stop)]:
        if not pattern.fullmatch(beside.strip()):
            raise ValueError(
                f"Line {_line_at(text, place)}: {beside.strip()[:40]!r} stands beside the matrix "
                "and may change it. Give the entries alone, with any factor multiplied in."
            )


def _inner_brackets(text: str, start: int) -> tuple[list[tuple[int, int]], int]:
    """The spans inside the brackets one level below that at `start`, and where that one ends."""
    opened: list[int] = []
    groups: list[tuple[int, int]] = []
    for bracket in re.compile(r"[\[\]{}]").finditer(text, start):
        if bracket[0] in "[{":
            opened.append(bracket.end())
            continue
        begin = opened.pop()
        if not opened:
            return groups, bracket.end()
        if len(opened) == 1:
            groups.append((begin, bracket.start()))
    raise ValueError(f"Line {_line_at(text, opened[-1] - 1)}: a bracket is never closed.")


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
