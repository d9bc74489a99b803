"""Studies that are still to be done: simulated ones, and their power and size."""
