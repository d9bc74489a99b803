"""The input formats of older ROC programs, one a module."""
