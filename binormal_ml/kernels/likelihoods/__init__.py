"""A likelihood, with its derivatives and the search for its maximum, for each model."""
