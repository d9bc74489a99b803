"""A seeded simulation of multi-reader intervals and tests, in every design."""
