"""Results as figures, HTML, JSON and CSV."""
