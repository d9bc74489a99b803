"""From data, through the kernels, to results."""
