"""The unit of an expression that measures time between dates."""

from collections.abc import Callable

from extval.expressions.program import Kind
from extval.expressions.syntax import Node

KindOf = Callable[[Node], Kind | None]
_CHOICES = ("min", "max", "ifelse", "coalesce")
_KEEP_UNIT = (*_CHOICES, "clip", "abs", "round", "floor", "ceil", "number")


def is_difference(node: Node, kind_of: KindOf) -> bool:
    """Whether it is time between dates and nothing else, so that no number in it is in a unit of the user's."""
    if node.op == "call" and node.value in _CHOICES:
        choices = [choice for choice in _values(node) if choice.op != "missing"]
        return bool(choices) and all(is_difference(choice, kind_of) for choice in choices)
    if node.op != "+" or kind_of(node) != "number":
        return False
    return all(_is_date(addend, kind_of) or is_difference(addend, kind_of) for addend in _values(node))


def days_in_unit(node: Node, kind_of: KindOf) -> float | None:
    """1 for `exit - entry + 1`, and 7 for `(exit - entry) / 7`. None if no difference of dates sets the unit."""
    if node.op in ("*", "/"):
        amount, factor = reversed(node.args) if node.op == "*" and node.args[0].op == "number" else node.args
        days = days_in_unit(amount, kind_of)
        if days is None or factor.op != "number" or factor.value <= 0:
            return None
        return float(days * factor.value if node.op == "/" else days / factor.value)
    if kind_of(node) != "number" or not (node.op == "+" or (node.op == "call" and node.value in _KEEP_UNIT)):
        return None
    if node.op == "+" and any(_is_date(addend, kind_of) for addend in _values(node)):
        return 1.0
    units = {days_in_unit(value, kind_of) for value in _values(node)} - {None}
    return units.pop() if len(units) == 1 else None


def _values(node: Node) -> list[Node]:
    """The arguments, without a condition or minus signs."""
    args = node.args[1:] if node.value == "ifelse" else node.args
    return [arg.args[0] if arg.op == "-" else arg for arg in args]


def _is_date(node: Node, kind_of: KindOf) -> bool:
    return node.op == "text" or kind_of(node) == "date"
