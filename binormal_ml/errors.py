"""The one error and the warnings that the package raises."""


class DataError(ValueError):
    """Bad input. The message names the value, where it is and the remedy."""


class DegenerateWarning(UserWarning):
    """The data do not determine a curve; the result says why."""


class DirectionWarning(UserWarning):
    """The curve lies under the chance line, so the ratings may run the other way."""


class ExtrapolationWarning(UserWarning):
    """A curve was asked for at a covariate's value outside the data's range."""
