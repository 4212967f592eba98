"""One module for each command, with its SUMMARY, DESCRIPTION, `add_arguments` and `run`.

Those that are listed give a report. `run` hands the terminal to another program instead.
"""

from types import ModuleType

from . import check, classify, embed, explain, export_csl, info, preprocess, preview

COMMANDS: dict[str, ModuleType] = {
    "check": check,
    "preview": preview,
    "explain": explain,
    "preprocess": preprocess,
    "classify": classify,
    "embed": embed,
    "export-csl": export_csl,
    "info": info,
}
