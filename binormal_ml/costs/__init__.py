"""Costs at the optimal operating points (Halpern et al. 1996), of one reader or of a panel."""
