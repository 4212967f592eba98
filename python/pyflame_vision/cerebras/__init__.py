"""Pipelines and ops as programs for a Cerebras wafer, in CSL for SDK 2.10.

The programs are checked in our interpreter, and have never been compiled by `cslc`.
"""

from .._support.naming import publish
from ._program import Program, Run, compilations, compile, optimal_layout, sdk_path
from ._report import Pass, Report

__all__ = [
    "Pass",
    "Program",
    "Report",
    "Run",
    "compilations",
    "compile",
    "optimal_layout",
    "sdk_path",
]

publish(globals())
