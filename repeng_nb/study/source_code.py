"""Which names a piece of Python reads and writes, by the compiler's own symbol tables."""

import ast
import linecache
import re
import symtable
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

_COMPOUND = (ast.For, ast.While, ast.If, ast.With, ast.Try)


def names_read(source: str) -> set[str]:
    """Find the global names that the source, or a function in it, reads before writing them."""
    read: set[str] = set()
    written: set[str] = set()
    for statement in ast.parse(source).body:
        text = ast.unparse(statement)
        own = names_written(text)
        in_queries = re.findall(r"@(\w+)", text)  # as in `table.query("layer > @late")`
        used = {*_globals_read(symtable.symtable(text, "<cell>", "exec")), *in_queries}
        read |= used - written - (own if isinstance(statement, _COMPOUND) else set())
        read |= set(_updated(statement)) - written
        written |= own
    return read


def names_written(source: str) -> set[str]:
    symbols = symtable.symtable(source, "<cell>", "exec").get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}


def names_in(code: CodeType) -> set[str]:
    """Find the global names that a function reads or, without its source, every name that occurs in it."""
    if text := text_of(code):
        return names_read(text)
    inner = [names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(re.findall(r"@(\w+)", repr(code.co_consts)), *inner)


def without_magics(cell: str) -> str:
    """Turn a cell into plain Python, keeping the code under `%time`."""
    timed = re.sub(r"^( *)%time +", r"\1", cell, flags=re.M)
    return re.sub(r"^( *)(?:\w+ *= *)?(?:%%?|!)[a-z].*", r"\1pass", timed, flags=re.M)


def text_of(code: CodeType) -> str | None:
    """Return a function's source without its decorators, or None if Python has not kept it."""
    source = "".join(linecache.getlines(code.co_filename))
    return _functions(source).get((code.co_name, code.co_firstlineno))


def definitions_in(source: str) -> set[str]:
    """Return the source of each function in a cell, as `text_of` gives it."""
    return set(_functions(without_magics(source)).values())


@lru_cache(maxsize=256)
def _functions(source: str) -> dict[tuple[str, int], str]:
    """Map each function's name and first line to its source. Lambdas that share a line count as one."""
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:
        return {}
    found: dict[tuple[str, int], str] = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found[node.name, first] = str(ast.get_source_segment(source, node))
        elif isinstance(node, ast.Lambda):
            place = "<lambda>", node.lineno
            found[place] = f"{found.get(place, '')}({ast.get_source_segment(source, node)})\n"
    return found


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_referenced() and (symbol.is_global() or table.get_type() == "module"):
            yield symbol.get_name()
    for inner in table.get_children():
        yield from _globals_read(inner)


def _updated(statement: ast.stmt) -> Iterator[str]:
    """Yield the names updated in place, as by `total += 1`, which a symbol table counts as a write alone."""
    for node in [] if isinstance(statement, ast.FunctionDef | ast.ClassDef) else ast.walk(statement):
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            yield node.target.id
