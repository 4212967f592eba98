"""The DataLoader and its samplers. It knows a dataset only by its methods."""
