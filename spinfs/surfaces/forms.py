"""Exact equations in the form that a physicist would write, and solved for one parameter."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import sympy


def masked(expression: sympy.Expr) -> tuple[sympy.Expr, dict[sympy.Symbol, sympy.Expr]]:
    """A polynomial with symbols for parts such as 2^−α, and what they stand for.

    SymPy would merge 2^−α 3^−α into 6^−α, after which nothing factors.
    """
    parts = [p for p in expression.atoms(sympy.Pow) if not (p.exp.is_Integer and p.exp > 0)]
    parts += expression.atoms(sympy.Function, sympy.NumberSymbol)
    symbols = {part: sympy.Dummy() for part in sorted(parts, key=sympy.default_sort_key)}
    return expression.xreplace(symbols), {symbol: part for part, symbol in symbols.items()}


def normalised(polynomial: sympy.Expr, symbols: Sequence[sympy.Symbol]) -> sympy.Expr:
    """Coprime integer coefficients, with the first symbol's highest power positive."""
    exact = sympy.Poly(polynomial, *symbols).clear_denoms(convert=True)[1].primitive()[1]
    return shortest((exact if exact.LC() > 0 else -exact).as_expr())


def shortest(polynomial: sympy.Expr) -> sympy.Expr:
    """The polynomial expanded or, if that is clearly shorter, in factored groups."""
    expanded = sympy.expand(polynomial)
    if expanded.is_number or expanded.has(sympy.Float):
        return expanded
    grouped = min(_groupings(expanded), key=_length)
    return grouped if _length(grouped) < 0.85 * _length(expanded) else expanded


def roots(equation: sympy.Expr, symbol: sympy.Symbol) -> list[sympy.Expr]:
    """The solutions that have a closed form."""
    polynomial, parts = masked(equation)
    if any(part.has(symbol) for part in parts.values()):
        try:
            return sympy.solve(equation, symbol, check=False, simplify=False)
        except NotImplementedError:
            return []
    return [root.xreplace(parts) for root in _polynomial_roots(sympy.Poly(polynomial, symbol))]


def _polynomial_roots(polynomial: sympy.Poly) -> list[sympy.Expr]:
    coefficients = polynomial.all_coeffs()
    if len(coefficients) == 2:
        divisor = _factored(coefficients[0])
        numerator = shortest(-coefficients[1])
        termwise = sympy.Add(*(term / divisor for term in sympy.Add.make_args(numerator)))
        return [min(termwise, numerator / divisor, key=sympy.count_ops)]
    if any(power % 2 for (power,) in polynomial.monoms()):
        return list(sympy.roots(polynomial))
    # An even equation is solved for the square, which keeps its roots short and real.
    squares = _polynomial_roots(sympy.Poly(coefficients[::2], polynomial.gen))
    return [sign * sympy.sqrt(square) for square in squares for sign in (1, -1)]


def _groupings(expanded: sympy.Expr) -> Iterator[sympy.Expr]:
    yield _factored(expanded)
    symbols = sorted(expanded.free_symbols, key=sympy.default_sort_key)
    for symbol in symbols:
        yield _collected(expanded, [symbol])
        # The terms in this symbol alone may form a square with the constant, as in (1 + Δ)².
        own = sympy.Add(*(t for t in sympy.Add.make_args(expanded) if t.free_symbols <= {symbol}))
        yield expanded - own + _factored(own)
    # Symbols that never share a term, such as a field's components, are collected together.
    apart = [pair for pair in combinations(symbols, 2) if expanded.diff(*pair) == 0]
    yield from (_collected(expanded, pair) for pair in apart)


def _collected(expanded: sympy.Expr, symbols: Sequence[sympy.Symbol]) -> sympy.Expr:
    powers = expanded.collect(symbols, evaluate=False)
    return sympy.Add(*(sympy.Mul(power, _factored(part)) for power, part in powers.items()))


def _factored(polynomial: sympy.Expr) -> sympy.Expr:
    """A product, in which factors of the same symbols stay together: 1 − γ², not (1 − γ)(1 + γ)."""
    if polynomial.is_number or polynomial.has(sympy.Float):
        return polynomial
    constant, factors = sympy.Poly(polynomial).factor_list()
    alike: dict[tuple, sympy.Poly] = {}
    for factor, power in factors:
        key = power, frozenset(factor.free_symbols)
        alike[key] = factor * alike.get(key, 1)
    return sympy.Mul(constant, *(factor.as_expr() ** key[0] for key, factor in alike.items()))


def _length(expression: sympy.Expr) -> int:
    """Its operations, with a power counting as half of one."""
    return 2 * expression.count_ops() - expression.count(sympy.Pow)
