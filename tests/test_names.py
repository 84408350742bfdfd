"""A name in the source means one thing."""

import ast
from collections import Counter
from pathlib import Path

import gatui


def test_no_two_public_classes_share_a_name():
    modules = (ast.parse(path.read_bytes()) for path in Path(gatui.__file__).parent.rglob("*.py"))
    names = Counter(
        node.name
        for module in modules
        for node in module.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
