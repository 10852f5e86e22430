"""Array types, and the two layouts that the kernels use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]


def as_points(rows: Array) -> Floats:
    """Turn (N, C) rows of any dtype into a new (C, N) float64 array."""
    return np.array(rows.T, dtype=np.float64, order="C")


def read_only(array: Array) -> Array:
    """Return a view that cannot be written, so that one compiled signature serves all inputs."""
    view = array.view()
    view.flags.writeable = False
    return view
