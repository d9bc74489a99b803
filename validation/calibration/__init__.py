"""A seeded simulation study of the default intervals and tests."""
