"""A list or a mapping that was printed into a cell: as JSON, or as Python or NumPy prints it."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

# The end of a value, and the space after it if another value follows with no comma between them.
_VALUE_END = re.compile(
    r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|[\w.)\]}])(\s+(?=[-\w'"\[{]))?""", re.DOTALL
)
_NUMPY_TYPE = re.compile(r"array|np\.(str_|u?int\d+|float\d+)")
_NUMPY_CONSTANTS = {"nan": None, "np.True_": True, "np.False_": False}


class Number(str):
    """A JSON number as it was typed, since 1.50 may be a text or a name."""


def with_numbers(value: Any) -> Any:
    """Turn each `Number` in a value back into a number, for data whose types matter."""
    if isinstance(value, dict):
        return {key: with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(with_numbers, value))
    return json.loads(value) if isinstance(value, Number) else value


def parse(text: str) -> Any:
    """Parse a value printed by JSON, Python or NumPy, or else return the text itself. Nothing in it is run."""
    for parser in (_from_json, _from_python):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parser(text)
    return text


def _from_json(text: str) -> Any:
    return json.loads(text, parse_int=Number, parse_float=Number)


def _from_python(text: str) -> Any:
    """Parse a Python or NumPy literal. NumPy puts only space between items, where Python would join two texts."""
    gaps = sum(bool(gap) for _, gap in _VALUE_END.findall(text))
    with_commas = _VALUE_END.sub(lambda end: end[1] + ("," if end[2] else ""), text)
    value = ast.literal_eval(_WithoutNumPy().visit(ast.parse(with_commas, mode="eval")))
    is_of_mappings = isinstance(value, list) and all(isinstance(item, dict) for item in value)
    if gaps and not is_of_mappings and not (isinstance(value, list) and len(value) == gaps + 1):
        raise ValueError("Both commas and spaces stand between its items, as in [1 000, 2 000].")
    return value


class _WithoutNumPy(ast.NodeTransformer):
    """A transformer that reduces `array([1], dtype=int8)`, `np.float32(0.1)` and `nan` to their plain values."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_numpy = len(node.args) == 1 and _NUMPY_TYPE.fullmatch(ast.unparse(node.func))
        return self.visit(node.args[0]) if is_numpy else node

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        name = ast.unparse(node)
        return ast.Constant(_NUMPY_CONSTANTS[name]) if name in _NUMPY_CONSTANTS else node

    visit_Attribute = visit_Name
