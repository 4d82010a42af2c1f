"""The package's files import each other in one direction only."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import fastrec

ROOT = Path(fastrec.__file__).parent


def module_name(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


def imported_by(path, modules):
    """The modules that a file imports anywhere, also in functions and for type checking."""
    package = module_name(path.with_name("__init__.py"))
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield f"{source}.{alias.name}" if f"{source}.{alias.name}" in modules else source


def test_no_files_import_each_other_in_a_cycle():
    files = {module_name(path): path for path in ROOT.rglob("*.py")}
    modules = {*files, "fastrec._native"}
    graph = {name: set(imported_by(path, modules)) for name, path in files.items()}
    # A cycle raises an error that lists its files.
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("fastrec._loader.loader") < order.index("fastrec._dataset.dataset")
