"""Sharing memory with other libraries' arrays, on the CPU and on GPUs."""
