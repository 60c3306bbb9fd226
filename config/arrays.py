"""Names for the kinds of array and of range that the packages pass to each other."""

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.void]
"""Rows with named fields."""
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Span = tuple[float, float]
"""A stretch of belt, from one position to a later one."""
