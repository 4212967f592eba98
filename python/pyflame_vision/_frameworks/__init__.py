"""Living with torch and PyFlame, without importing them."""
