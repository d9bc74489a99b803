"""Timings beside other programs, in one run: python -m benchmarks."""
