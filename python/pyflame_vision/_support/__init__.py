"""Errors, limits, settings and small helpers. They know no arrays and no framework."""
