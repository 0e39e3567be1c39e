"""Type aliases that every floor uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Seeds = NDArray[np.uint64]
Rows = NDArray[np.void]  # a structured array
Json = dict[str, Any]
