"""A seeded simulation of the comparison of costs over a panel, and of chosen cutoffs."""
