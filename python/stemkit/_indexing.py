"""NumPy's indexing, as the frames and pixels that an index needs, and the index that then picks from those."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

NOT_AN_INDEX = "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean arrays are valid indices"


@dataclass(frozen=True)
class Grid:
    """The places that are needed of two axes. `rows` and `cols` broadcast to a 2D table of them."""

    rows: np.ndarray
    cols: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast(self.rows, self.cols).shape

    def numbers(self, width: int) -> np.ndarray:
        return (self.rows * width + self.cols).ravel()


def _normal(entry: Any) -> Any:
    if entry is None or entry is Ellipsis or isinstance(entry, slice):
        return entry
    array = np.asarray(entry)
    if array.size == 0 and not isinstance(entry, np.ndarray):
        array = array.astype(np.intp)
    if array.dtype.kind in "biu":
        return array
    if isinstance(entry, np.ndarray) or not hasattr(entry, "__index__"):
        raise IndexError(NOT_AN_INDEX)
    return np.asarray(operator.index(entry))


def _is_mask(entry: Any) -> bool:
    return isinstance(entry, np.ndarray) and entry.dtype == bool


def _axes_taken(entry: Any) -> int:
    return entry.ndim if _is_mask(entry) else int(entry is not None and entry is not Ellipsis)


def _by_axis(key: Any, shape: tuple[int, ...]) -> tuple[list[Any], list[int]]:
    """The index with one entry for each axis, and where those stand among the entries that take none."""
    given = [_normal(entry) for entry in (key if isinstance(key, tuple) else (key,))]
    if sum(entry is Ellipsis for entry in given) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    taken = sum(map(_axes_taken, given))
    if taken > len(shape):
        raise IndexError(f"too many indices: a scan has {len(shape)} axes, but {taken} were indexed")
    rest: list[Any] = [slice(None)] * (len(shape) - taken)
    # The ellipsis stays: even an empty one parts two arrays, and makes an array of a single value.
    after = next((at + 1 for at, entry in enumerate(given) if entry is Ellipsis), len(given))
    entries: list[Any] = []
    places: list[int] = []
    for entry in [*given[:after], *rest, *given[after:]]:
        count = _axes_taken(entry)
        covered = shape[len(places) : len(places) + count]
        if _is_mask(entry) and any(own not in (0, length) for own, length in zip(entry.shape, covered)):
            raise IndexError(f"a boolean index of shape {entry.shape} does not match axes of shape {covered}")
        places += range(len(entries), len(entries) + count)
        entries += entry.nonzero() if count and _is_mask(entry) else [entry]
    return entries, places


def _places(entry: Any, axis: int, length: int) -> np.ndarray:
    if isinstance(entry, slice):
        return np.arange(*entry.indices(length))
    outside = entry[(entry < -length) | (entry >= length)]
    if outside.size:
        raise IndexError(f"index {outside[0]} is out of bounds for axis {axis} with size {length}")
    return entry.astype(np.intp) % length


def _distinct(numbers: np.ndarray) -> tuple[np.ndarray, Any]:
    """Each once, and the index that gives them back."""
    if numbers.ndim == 0:
        return numbers.reshape(1), 0
    distinct, back = np.unique(numbers, return_inverse=True)
    return distinct, back.reshape(numbers.shape)


def _grid(entries: list[Any], axis: int, shape: tuple[int, ...]) -> tuple[Grid, list[Any]]:
    rows, cols = (_places(entry, at, shape[at]) for at, entry in enumerate(entries, axis))
    if not any(isinstance(entry, slice) for entry in entries):
        numbers, back = _distinct(rows * shape[axis + 1] + cols)
        return Grid(*np.divmod(numbers[:, None], shape[axis + 1])), [back, 0]
    (rows, down), (cols, across) = (
        (places, slice(None)) if isinstance(entry, slice) else _distinct(places)
        for entry, places in zip(entries, (rows, cols))
    )
    return Grid(rows[:, None], cols[None, :]), [down, across]


def _picks_nothing(entries: list[Any]) -> bool:
    """True and False count as arrays of one entry and of none."""
    arrays = [entry for entry in entries if isinstance(entry, np.ndarray)]
    shapes = [(int(entry),) if _is_mask(entry) else entry.shape for entry in arrays]
    try:
        return 0 in np.broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"index arrays of the shapes {shapes} cannot be broadcast together") from None


def plan(key: Any, shape: tuple[int, ...]) -> tuple[Grid, Grid, tuple[Any, ...]]:
    """`scan[key]` is `needed[rest]`, where `needed` has the first grid's frames and the second's pixels."""
    entries, places = _by_axis(key, shape)
    if _picks_nothing(entries):
        # NumPy then holds no array to the bounds.
        entries = [np.zeros_like(entry) if np.ndim(entry) else entry for entry in entries]
    grids = []
    for axis in (0, 2):
        first, second = places[axis : axis + 2]
        grid, (entries[first], entries[second]) = _grid([entries[first], entries[second]], axis, shape)
        grids.append(grid)
    return grids[0], grids[1], tuple(entries)
