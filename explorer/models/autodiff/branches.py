"""Recording both sides of a branch on the parameters, so that the tape can choose between their results.

Code that branches is run again for each path through it. In a loop the paths would double with every turn, so each
`if` is rewritten to be run again alone.
"""

import ast
import linecache
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from explorer.core.bytecode import nested
from explorer.likelihoods.lanes import AS_GOOD_AS_ZERO
from explorer.models.autodiff.record import Record, UntraceableError
from explorer.models.autodiff.traced import Traced, cells_of, from_operand, operand, where

MOST_PATHS, MOST_DECISIONS, MOST_TERMS = 64, 16, 4


class Fork:
    """Iterating over it gives a turn for each path, depth first. A turn that `branched` must `end` with its result."""

    def __init__(self, record: Record) -> None:
        self.record, self.asked, self.paths = record, 0, 0
        #: Each condition on the present path, in a list that gains the result of its true side once that is known.
        self.decisions: list[list] = []

    def __iter__(self) -> Iterator["Fork"]:
        self.record.forks.append(self)
        yield self
        while self.branched:
            self.asked, self.paths = 0, self.paths + 1
            yield self
        self.record.forks.pop()

    @property
    def branched(self) -> bool:
        return bool(self.decisions)

    def decide(self, condition: Traced) -> bool:
        if self.paths >= MOST_PATHS or self.asked >= MOST_DECISIONS:
            raise UntraceableError("the parameters choose among too many paths")
        if self.asked == len(self.decisions):
            self.decisions.append([condition])
        self.asked += 1
        return len(self.decisions[self.asked - 1]) == 1

    def end(self, result: Any) -> Any:
        """After the last path, this is the result of whichever the parameters take."""
        while self.decisions and len(self.decisions[-1]) == 2:
            condition, if_true = self.decisions.pop()
            result = _either(condition, if_true, result)
        if self.decisions:
            self.decisions[-1].append(result)
        return result


def _either(condition: Traced, a: Any, b: Any) -> Any:
    if a is None or b is None:  # a variable that only one side sets
        return b if a is None else a
    if isinstance(a, tuple):
        return tuple(_either(condition, *pair) for pair in zip(a, b, strict=True))
    if a is b or np.array_equal(cells_of(a), cells_of(b)):
        return a
    # If both sides add to one total, only the terms are chosen between. The turns of a loop then stay independent.
    ours, theirs = (_as_increments(condition.record, each) for each in (a, b))
    for total in (each for each in ours if each in theirs):
        return from_operand(condition.record, total) + where(condition, ours[total](), theirs[total]())
    return where(condition, a, b)


def _as_increments(record: Record, value: Any) -> dict[int, Callable]:
    """By the place of each number that it was recently made from by adding, a function that gives what was added."""
    found: dict[int, Callable] = {}
    place, terms = operand(record, cells_of(value)) if np.ndim(cells_of(value)) == 0 else None, list[tuple]()
    while isinstance(place, int) and len(terms) <= MOST_TERMS:
        found[place] = partial(_total, record, terms)
        place, *term = record.as_sum(place) or (None,)
        terms = [*terms, tuple(term)]
    return found


def _total(record: Record, terms: list[tuple]) -> Any:
    return sum(sign * from_operand(record, each) for sign, each in terms)


def on_every_path(record: Record, function: Callable, *given: Any, **named: Any) -> Any:
    for fork in Fork(record):
        result = fork.end(function(*given, **named))
    return result


class _Assigning(Fork):
    """For an `if` statement, whose results are its variables. Each has a function that reads it."""

    def __init__(self, record: Record, *readers: Callable) -> None:
        super().__init__(record)
        self.readers = readers
        self.before = self._read()

    def _read(self) -> tuple:
        return tuple(map(_copy_of, self.readers))

    def next_values(self) -> tuple:
        merged = self.end(self._read())
        return tuple(_copy_of(lambda each=each: each) for each in self.before) if self.branched else merged


def _copy_of(read: Callable) -> Any:
    with suppress(NameError, IndexError):
        return value.copy() if isinstance(value := read(), Traced | np.ndarray) else value
    return None


class _Rewriter(ast.NodeTransformer):
    """Checks for an impossible point are dropped, since no gradient is wanted there."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace

    def visit_Assert(self, _: ast.Assert) -> ast.AST:
        return ast.Pass()

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        call: Any = _parsed("_on_every_path(lambda: None)", node).value
        call.args[0].body = self.generic_visit(node)
        return call

    def visit_For(self, node: ast.For) -> ast.AST:
        node.body = _without_continue(node.body)
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> Any:
        for side, other in ((node.body, node.orelse), (node.orelse, node.body)):
            if side and self._gives_up(side[-1]):
                return self.generic_visit(ast.If(ast.Constant(True), other or [ast.Pass()], []))
        parts = list(ast.walk(node))
        stored = [each for each in parts if isinstance(getattr(each, "ctx", None), ast.Store)]
        names = {each.id for each in stored if isinstance(each, ast.Name)}
        cells = [each for each in stored if isinstance(each, ast.Subscript)]
        moving = any(getattr(part, "id", None) in names for each in cells for part in ast.walk(each))
        self.generic_visit(node)
        if moving or not stored or any(isinstance(each, ast.Return | ast.Break | ast.Continue) for each in parts):
            return node
        targets, fork = sorted(names | set(map(ast.unparse, cells))), f"_fork_{node.lineno}"
        loop = _parsed(
            f"for {fork} in _Assigning({', '.join(f'lambda: {each}' for each in targets)}):\n"
            f"    if {fork}.branched: {', '.join(targets)}, = {fork}.next_values()",
            node,
        )
        loop.body.insert(0, node)
        return loop

    def _gives_up(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Return) and statement.value:
            with suppress(Exception):  # it is no constant
                return not eval(ast.unparse(statement.value), self.namespace) > AS_GOOD_AS_ZERO
        return isinstance(statement, ast.Raise)


def _parsed(source: str, at: ast.AST) -> Any:
    for part in ast.walk(statement := ast.parse(source).body[0]):
        ast.copy_location(part, at)
    return statement


def _without_continue(body: list[ast.stmt]) -> list[ast.stmt]:
    """What follows ``if ...: continue`` becomes its `else`."""
    for place, each in enumerate(body):
        if isinstance(each, ast.If) and isinstance(each.body[-1], ast.Continue):
            each.body[-1], each.orelse = ast.Pass(), _without_continue(each.orelse + body[place + 1 :])
            return body[: place + 1]
    return body


def _first_line(node: ast.FunctionDef) -> int:
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


def rewrite_branches(record: Record, function: FunctionType) -> None:
    """In place, if its source can be found."""
    code, namespace = function.__code__, function.__globals__
    for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
        if isinstance(node, ast.FunctionDef) and _first_line(node) == code.co_firstlineno:
            outer: Any = ast.parse(f"def _outer({', '.join(code.co_freevars)}): pass")  # so that they stay free
            outer.body[0].body = [_Rewriter(dict(namespace)).visit(node)]
            module = compile(ast.fix_missing_locations(outer), code.co_filename, "exec")
            function.__code__ = next((each for each in nested(module) if each.co_name == code.co_name), code)
    namespace.update(_Assigning=partial(_Assigning, record), _on_every_path=partial(on_every_path, record))
