"""Imports point down the table in docs/architecture.md, and have no cycle."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx

ROOT = Path(__file__).parent.parent


def imports():
    graph = nx.DiGraph()
    for path in (ROOT / "pgmpy_hybrid").rglob("*.py"):
        package = ".".join(path.relative_to(ROOT).parts[:-1])
        module = package if path.stem == "__init__" else f"{package}.{path.stem}"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                for name in [node.module] if node.module else [alias.name for alias in node.names]:
                    graph.add_edge(module, resolve_name("." * node.level + name, package))
    graph.remove_node("pgmpy_hybrid")
    return graph


def test_imports_have_no_cycle():
    assert nx.is_directed_acyclic_graph(imports())


def test_imports_point_down():
    table = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").partition("\n## ")[0]
    rows = [re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")]
    depth = {part: place for place, parts in enumerate(rows) for part in parts}
    pairs = {(source.split(".")[1], target.split(".")[1]) for source, target in imports().edges}
    assert not {(source, target) for source, target in pairs if source != target and depth[source] >= depth[target]}
