"""The folder of compiled kernels must change with any source that they are compiled from."""

import ast
from collections.abc import Iterator
from pathlib import Path

import explorer

ROOT = Path(explorer.__file__).parents[1]
SOURCES = {path: path.read_text() for path in (ROOT / "explorer").rglob("*.py")}


def imported_from(tree: ast.Module) -> dict[str, Path]:
    """The file behind each imported name, which may be a module's."""
    found = {}
    for node in (each for each in tree.body if isinstance(each, ast.ImportFrom)):
        base = ROOT.joinpath(*str(node.module).split("."))
        for alias in node.names:
            module = base / f"{alias.name}.py"
            found[alias.asname or alias.name] = module if module in SOURCES else base.with_suffix(".py")
    return found


def names_in_compiled_code(tree: ast.Module, source: str) -> Iterator[str]:
    for function in (each for each in tree.body if isinstance(each, ast.FunctionDef)):
        is_kernel = any(ast.unparse(each).startswith("kernel") for each in function.decorator_list)
        if is_kernel or f"built_in({function.name}" in source:
            nodes = (node for statement in function.body for node in ast.walk(statement))
            yield from (node.id for node in nodes if isinstance(node, ast.Name))


def unwatched() -> set[Path]:
    used = set()
    for source in (each for each in SOURCES.values() if "@kernel" in each or "built_in(" in each):
        files = imported_from(tree := ast.parse(source))
        used |= {files[name] for name in names_in_compiled_code(tree, source) if name in files}
    return {path for path in used if path in SOURCES and "@kernel" not in SOURCES[path]}


def test_every_file_that_compiled_code_reads_is_watched():
    """numba freezes a constant at its value, and `cache_folder` follows only the files that mention @kernel."""
    assert not unwatched()
