"""The shorter way through the compiler indexes arrays as NumPy does, and compiles each once."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from binormal_ml.kernels.compiler import entry, kernel


def shuffle(source, target):
    for i in range(source.shape[0]):
        plane = source[i]
        for j in range(len(plane)):
            row = source[i, j]
            for k in range(len(row)):
                target[k, j, i] = row[k] + 10 * plane[j, k] + 100 * source[i, j, k]
            target[0, j][i] += row[-1] + row[1:][0] + plane[:, 1][j] + plane.size


compiled_shuffle = entry(shuffle)


@kernel
def _choose(first, second, take_first):
    return first if take_first else second


@entry
def _with_constants(number):
    return _choose(1, 2, True) + _choose(30, 40, False) + _choose(number, 500, number > 0)


@pytest.mark.parametrize("dtype", [np.float64, np.int64, np.int32])
@pytest.mark.parametrize(
    "arrange", [np.ascontiguousarray, np.asfortranarray, lambda x: x[::-1, ::2]]
)
def test_indexing_agrees_with_numpy(arrange, dtype):
    source = arrange(np.arange(60, dtype=dtype).reshape(3, 4, 5))
    ours, expected = np.zeros((2, *source.T.shape))
    compiled_shuffle(source, ours)
    shuffle(source, expected)
    assert_array_equal(ours, expected)


def test_constant_arguments_do_not_compile_a_kernel_again():
    assert _with_constants(600) == 641
    assert len(_choose.signatures) <= 1  # none if the caller came from the cache
    assert gc.isenabled()
