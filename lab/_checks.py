"""Turn what users pass into clean float64 values, or say what is wrong with it."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Seed = int | np.random.Generator | None

_FLOAT = np.dtype(np.float64)


def as_real(values: ArrayLike, name: str) -> Array:
    """A C-contiguous float64 array, which may share memory with ``values``."""
    if type(values) is float or (type(values) is np.ndarray and values.dtype == _FLOAT):
        return np.asarray(values, order="C")  # the checks below can outlast a small job
    refuse_lossy(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        return np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a rectangular array of real numbers ({error}). "
            "Encode text and categories as numbers, and drop or fill missing values."
        ) from None


def refuse_lossy(values: Any, name: str) -> None:
    """Refuse what NumPy would convert to numbers in silence, losing a mask or a unit of time."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries. Drop or fill them first.")
    types = values.dtypes if hasattr(values, "columns") else [getattr(values, "dtype", None)]
    if any(getattr(dtype, "kind", None) in ("m", "M") for dtype in types):
        raise ValueError(
            f"{name} holds dates or durations. Convert dates to numbers in a unit of your "
            "choice, such as (t - t0) / pandas.Timedelta(days=1)."
        )


def as_finite(values: ArrayLike, name: str) -> Array:
    """As :func:`as_real`, with no NaN or infinity."""
    array = as_real(values, name)
    finite = np.isfinite(array)
    if np.count_nonzero(finite) < finite.size:
        where = f", first in row {np.argwhere(~finite)[0][0]}" if array.ndim else ""
        raise ValueError(f"{name} contains NaN or infinity{where}. Drop or fill such values.")
    return array


def as_points(X: ArrayLike, name: str = "X") -> Array:
    """Points as rows, shape (n, d). A 1-D array is n points on the line."""
    points = as_finite(X, name)
    if points.ndim < 2:
        return points.reshape(-1, 1)
    if points.ndim > 2 or points.shape[1] == 0:
        raise ValueError(
            f"{name} has shape {points.shape}. Give one point per row: shape (n, d) with d ≥ 1."
        )
    return points


def as_values(values: ArrayLike, n: int, name: str) -> Array:
    """One number, or one row of numbers, for each of n points."""
    array = as_finite(values, name)
    if array.ndim not in (1, 2) or len(array) != n:
        raise ValueError(
            f"{name} has shape {array.shape}, but there are {n} points. "
            f"Give shape ({n},) or ({n}, q)."
        )
    return array


def as_weights(weights: ArrayLike | None, n: int, name: str, default: float = 1.0) -> Array:
    """n weights that are not negative and not all zero."""
    if weights is None:
        return np.full(n, default)
    array = as_finite(weights, name)
    if array.ndim == 0:
        array = np.full(n, array)
    if array.shape != (n,):
        raise ValueError(f"{name} has shape {array.shape}. Give one weight per row: shape ({n},).")
    if (array < 0).any():
        raise ValueError(
            f"{name} is negative in row {np.argmax(array < 0)}. Weights must be zero or more."
        )
    if not array.any():
        raise ValueError(f"{name} is all zero. At least one weight must be above zero.")
    return array


def positive(value: Any, name: str, *, zero: bool = False, infinite: bool = False) -> float:
    """A number above zero; zero and infinity only where allowed."""
    if isinstance(value, (float, Real)) and not isinstance(value, bool):
        number = float(value)
        if (number > 0 or (zero and number == 0)) and (infinite or math.isfinite(number)):
            return number
    kind = "a number" if infinite else "a finite number"
    raise ValueError(f"{name} must be {kind} {'≥' if zero else '>'} 0, not {value!r}.")


def count(value: Any, name: str, minimum: int = 1) -> int:
    """An integer of at least ``minimum``."""
    if isinstance(value, (int, Integral)) and not isinstance(value, bool) and int(value) >= minimum:
        return int(value)
    raise ValueError(f"{name} must be an integer ≥ {minimum}, not {value!r}.")


def as_penalties(penalties: ArrayLike, name: str) -> Array:
    """Penalties above zero, in any shape."""
    array = as_finite(penalties, name)
    if array.size == 0 or (array <= 0).any():
        raise ValueError(f"{name} must hold one or more numbers, all > 0; got {penalties!r}.")
    return array
