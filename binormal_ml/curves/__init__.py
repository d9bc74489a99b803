"""The geometry of ROC curves, their indices, and estimates with intervals."""
