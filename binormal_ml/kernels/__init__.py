"""The only Numba: arrays in, status out."""
