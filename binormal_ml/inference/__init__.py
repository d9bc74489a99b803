"""Estimates, and the ways of making intervals and tests from them."""
