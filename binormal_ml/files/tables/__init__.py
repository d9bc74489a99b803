"""From a table of raw cells to a study."""
