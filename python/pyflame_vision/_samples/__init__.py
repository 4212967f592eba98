"""Between users' values (pictures, arrays, boxes) and the native ones."""
