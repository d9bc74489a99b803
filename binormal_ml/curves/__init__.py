"""The geometry of ROC curves, and their indices."""
