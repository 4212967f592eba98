"""The threads and processes that load batches."""
