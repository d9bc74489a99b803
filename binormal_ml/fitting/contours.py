"""Fill in smooth contours from a few traced points, which is where their time goes.

The kernel spaces its slices as equal turns around an ellipse. So going out along a contour's low
side and back along its high side, the deviate is a periodic function sampled at equal steps, and
a few harmonics describe it.
"""

import numpy as np

from binormal_ml.arrays import Booleans, Floats

#: Points on each side of a contour. A range over them falls short by at most 0.3% of its reach.
CONTOUR_SLICES = 21
#: Those that are traced, where the rest can be filled in.
TRACED_SLICES = 7
#: The share of a contour's reach that its last two harmonics may have.
_ROUGHNESS = 0.002


def filled_in(traced: Floats, radii: Floats) -> tuple[Floats, Booleans]:
    """From (3, radii, few) angles, low deviates and high ones, the same for `CONTOUR_SLICES`.

    Also says which contours are too rough for that, or are cut off by the edge of the model.
    """
    angles, low, high = traced
    around = np.concatenate([low, high[:, -2:0:-1]], axis=1)
    harmonics = np.fft.rfft(around, norm="forward")
    harmonics[:, -1] /= 2  # the highest is shared between a positive and a negative frequency
    reach = np.ptp(around, axis=1) / 2
    # The kernel's own tolerance is coarser for the smallest contours.
    smooth = 2 * np.abs(harmonics[:, -2:]).sum(axis=1) <= _ROUGHNESS * (1 + 1 / radii) * reach
    closed = (low == high)[:, [0, -1]].all(axis=1)

    fine = np.fft.irfft(harmonics, 2 * CONTOUR_SLICES - 2, norm="forward")
    places = np.arange(CONTOUR_SLICES)
    across = (1 - np.cos(np.pi * places / places[-1])) / 2
    slices = angles[:, :1] + (angles[:, -1:] - angles[:, :1]) * across
    return np.array([slices, fine[:, places], fine[:, -places]]), ~(smooth & closed)
