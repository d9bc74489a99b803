"""Studies with several readers."""
