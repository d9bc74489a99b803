"""Tests between two or more curves."""
