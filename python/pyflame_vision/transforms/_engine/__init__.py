"""How a transform is called: fusion, kept steps, dispatch by type and recording."""
