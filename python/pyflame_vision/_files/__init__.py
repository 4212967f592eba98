"""Fetching, checking and unpacking files that others share."""
