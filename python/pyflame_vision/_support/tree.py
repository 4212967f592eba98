"""Nested dicts, lists and tuples as a flat list of leaves, and back."""

import copy
from collections.abc import Iterator
from typing import Any


def leaves_of(tree: Any) -> list[Any]:
    if isinstance(tree, dict):
        tree = tree.values()
    elif not isinstance(tree, list | tuple):
        return [tree]
    return [leaf for branch in tree for leaf in leaves_of(branch)]


def with_leaves(tree: Any, leaves: Iterator[Any]) -> Any:
    """A copy of `tree` that holds `leaves` in place of its own."""
    if isinstance(tree, dict):
        rebuilt = copy.copy(tree)
        for key, branch in tree.items():
            rebuilt[key] = with_leaves(branch, leaves)
        return rebuilt
    if isinstance(tree, list | tuple):
        branches = [with_leaves(branch, leaves) for branch in tree]
        return type(tree)(*branches) if hasattr(tree, "_fields") else type(tree)(branches)
    return next(leaves)
