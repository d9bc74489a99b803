"""Costs at the optimal operating points (Halpern et al. 1996)."""
