"""Analysing variants of the data: bootstrap samples, and the data less each case."""
