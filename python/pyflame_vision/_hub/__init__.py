"""Repositories on Hugging Face or in a folder, and the settings in their JSON files."""
