"""Ratings, studies, and every check on them."""
