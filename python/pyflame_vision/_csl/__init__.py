"""Stand-ins for the Cerebras SDK's `cslc`, `cs_python` and `SdkRuntime`, on our CSL interpreter."""

from .inventory import forms
from .launchers import environment

__all__ = ["environment", "forms"]
