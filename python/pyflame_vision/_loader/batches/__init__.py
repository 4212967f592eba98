"""Turning one task of an epoch into one batch."""
