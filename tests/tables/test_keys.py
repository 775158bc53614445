"""Hashes of cells are equal for equal values, whatever type holds them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.tables._keys import cell_keys


@given(st.lists(st.floats(-1e30, 1e30) | st.sampled_from([0.0, -0.0, 2.0**40, 2.0**40 + 1])))
def test_numbers_are_told_apart_as_finely_as_float32_or_else_exactly(numbers):
    keys = cell_keys(np.array(numbers, float)).tolist()
    values = [float(np.float32(x)) if abs(x) < 2**23 else x for x in numbers]
    assert len(set(keys)) == len(set(values)) == len(set(zip(keys, values, strict=True)))


@pytest.mark.parametrize(
    "dtypes", [["?", "u1", "i8", "f2", "f4", "f8"], ["M8[s]", "M8[ns]"], ["m8[s]", "m8[ms]"]]
)
def test_the_dtype_does_not_count(dtypes):
    first = np.array([0, 1, 1]).astype(dtypes[0])
    keys = cell_keys(first)
    assert 0 != keys[0] != keys[1] == keys[2]
    for dtype in dtypes:
        np.testing.assert_array_equal(cell_keys(first.astype(dtype)), keys)


@pytest.mark.parametrize("dtype", ["f4", "M8[s]", "m8[ns]"])
def test_a_missing_cell_is_zero(dtype):
    assert cell_keys(np.array([None], dtype)).tolist() == [0]
