"""Takes the place of the Cerebras SDK. Only the stand-in `cs_python` finds it."""
