"""Results that are given only as a limit, such as an eGFR of '> 60'."""

from collections.abc import Mapping
from enum import IntEnum

from extval.records import sql
from extval.records.raw import RawTable


class Side(IntEnum):
    """Where the true value lies, from the number recorded."""

    BELOW = -2
    AT_MOST = -1
    EQUAL = 0
    AT_LEAST = 1
    ABOVE = 2


# A symbol comes before any shorter one that it starts with.
SYMBOLS = {
    **dict.fromkeys(("<=", "=<", "≤"), Side.AT_MOST),
    **dict.fromkeys((">=", "=>", "≥"), Side.AT_LEAST),
    "<": Side.BELOW,
    ">": Side.ABOVE,
    **dict.fromkeys(("=", "~"), Side.EQUAL),
}
OMOP_OPERATORS = {
    "0": Side.EQUAL,
    "4171756": Side.BELOW,
    "4171754": Side.AT_MOST,
    "4172703": Side.EQUAL,
    "4171755": Side.AT_LEAST,
    "4172704": Side.ABOVE,
}
# CPRD's look-up OPR, in which 0 is 'not entered' and 6 is 'about'.
GOLD_OPERATORS = {
    "0": Side.EQUAL,
    "1": Side.BELOW,
    "2": Side.AT_MOST,
    "3": Side.EQUAL,
    "4": Side.ABOVE,
    "5": Side.AT_LEAST,
    "6": Side.EQUAL,
}


def result(table: RawTable, value: str | None, operator: str | None, codes: Mapping[str, Side]) -> tuple[str, str]:
    """SQL for a result's number and its `Side`, from a column of operators with these codes or from the cell itself."""
    if value is None:
        return sql.NO_NUMBER, "0"
    sides = []
    if table.column(value).kind == "text":
        cell = table.column(value).alias
        written = [(f"TRIM({cell}) LIKE {sql.text(symbol + '%')}", side.value) for symbol, side in SYMBOLS.items()]
        sides.append((f"REGEXP_MATCHES({cell}, '^ *[<>≤≥]|^ *=[<>]')", sql.first_true(written, 0)))
    if operator:
        cell = table.code(operator)
        problem = f"is no operator. Write one of {' '.join(codes)}, or list it in the source's missing_codes"
        table.check(operator, f"{cell} NOT IN {sql.among(codes)}", problem)
        sides += [(f"{cell} = {sql.text(code)}", str(side.value)) for code, side in codes.items() if side]
    return table.number(value, words_allowed=True, after=f"^({'|'.join(SYMBOLS)}) *"), sql.first_true(sides, 0)
