"""An acquisition that is indexed like an array, and read only where it is."""

import math
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ._child import Sink, shared_child
from ._errors import StemkitError, warn
from ._held import Held, ask
from ._indexing import Grid, plan
from ._scratch import ARRAY_PATTERN

if TYPE_CHECKING:
    from typing_extensions import Self

# Of a dask chunk, and of the frames that are held while some of their pixels are picked.
PIECE_BYTES = 32 * 2**20


def _identity(about: dict[str, Any]) -> list[Any]:
    """An array's copy is new in each process, and cannot have changed."""
    files = [record for path, *record in about["files"] if not Path(path).match(ARRAY_PATTERN)]
    return [about["shape"], about["dtype"], files]


def _check_same(before: dict[str, Any], now: dict[str, Any]) -> None:
    if _identity(before) != _identity(now):
        path = now["files"][0][0]
        raise StemkitError("incomplete", f"{path}: it has changed since the scan was opened. Open it again.", path)


def _span(places: np.ndarray, length: int) -> tuple[int, int]:
    """Two pixels at least, since a window on the detector must be as wide as a bin, and the last bin may be partial."""
    start = max(0, min(int(places.min()), length - 2))
    return start, min(length, max(int(places.max()) + 1, start + 2))


class Scan:
    """Frames as [scan row, scan column, detector row, detector column], from `stemkit.open` or `stemkit.load`.

    Indexing reads what it names and gives a NumPy array. Any analysis takes a scan in place of a file.
    """

    ndim = 4

    def __init__(self, request: dict[str, Any], running: dict[str, Any]) -> None:
        # If the child is lost, or this is a copy in another process, a loaded scan reads its file again.
        held = Held({**request, "name": "open"})
        about = held.make(shared_child(), name=request["name"]).answer
        held.check = partial(_check_same, about)
        self._open: Held | None = held
        self._running = running
        self._path: str = about["files"][0][0]
        self._is_first_of_several: bool = about["isFirstOfSeveral"]
        self._token = uuid.uuid4().hex
        self.name: str = about["name"]
        self.shape: tuple[int, int, int, int] = tuple(about["shape"])
        self.dtype: np.dtype[Any] = np.dtype(about["dtype"])
        self.calibration: dict[str, Any] = {name: known["value"] for name, known in about["calibration"].items()}
        self.warnings: list[str] = about["warnings"]
        for warning in self.warnings:
            warn(warning)

    @property
    def _held(self) -> Held:
        if self._open is None:
            raise StemkitError("invalid-option", f"the scan {self.name} is closed.")
        return self._open

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """Of all its frames as one array."""
        return self.size * self.dtype.itemsize

    @property
    def resident_bytes(self) -> int:
        """The memory that holds a loaded scan, or 0 if its frames come from the file."""
        return self._held.ticket_in(shared_child()).answer.get("heldBytes", 0)

    def _read_into(self, frames: np.ndarray, positions: np.ndarray, box: dict[str, Any] | None) -> None:
        ask({"ask": "read", "scan": self._held, "positions": tuple(positions.tolist()), "box": box}, Sink(frames))

    def _read(self, positions: np.ndarray, pixels: Grid) -> np.ndarray:
        needed = np.empty((positions.size, math.prod(pixels.shape)), self.dtype)
        if needed.size == 0:
            return needed
        (top, bottom), (left, right) = _span(pixels.rows, self.shape[2]), _span(pixels.cols, self.shape[3])
        height, width = bottom - top, right - left
        box = None if (height, width) == self.shape[2:] else {"rows": (top, bottom), "cols": (left, right)}
        within = Grid(pixels.rows - top, pixels.cols - left)
        if np.array_equal(within.rows, np.arange(height)[:, None]) and np.array_equal(within.cols, [np.arange(width)]):
            self._read_into(needed, positions, box)
            return needed
        length = min(positions.size, max(1, PIECE_BYTES // (height * width * self.dtype.itemsize)))
        piece, wanted = np.empty((length, height * width), self.dtype), within.numbers(width)
        for first in range(0, positions.size, length):
            some = positions[first : first + length]
            self._read_into(piece, some, box)
            needed[first : first + length] = piece[: some.size, wanted]
        return needed

    def __getitem__(self, key: Any) -> Any:
        positions, pixels, rest = plan(key, self.shape)
        return self._read(positions.numbers(self.shape[1]), pixels).reshape(positions.shape + pixels.shape)[rest]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a scan's frames must be read, so they cannot be an array without a copy")
        return np.asarray(self[:], dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[row] for row in range(len(self)))

    def to_dask(self, chunks: Any = None) -> Any:
        """A dask array, for any scheduler. By default each chunk is up to 32 MiB of whole frames, in the scan's order."""
        import dask.array

        rows, cols, height, width = self.shape
        frames = max(1, PIECE_BYTES // (height * width * self.dtype.itemsize))
        usual = (min(rows, max(1, frames // cols)), min(cols, frames), height, width)
        return dask.array.from_array(self, usual if chunks is None else chunks, meta=np.empty((0,) * 4, self.dtype))

    def __dask_tokenize__(self) -> str:
        return self._token

    def to_hyperspy(self, chunks: Any = None) -> Any:
        """A lazy Signal2D, with what is known of the calibration on its axes."""
        import hyperspy.api as hs

        known = self.calibration
        axes = [{"name": name, "size": size} for name, size in zip(["y", "x", "ky", "kx"], self.shape)]
        for first, name, unit in [(0, "stepAngstrom", "Å"), (2, "pixelMrad", "mrad"), (2, "pixelPerAngstrom", "1/Å")]:
            for axis, scale in enumerate(np.broadcast_to(known[name], 2) if name in known else [], first):
                axes[axis].update(scale=float(scale), units=unit)
        metadata: dict[str, Any] = {"General": {"title": self.name}}
        if "voltageKv" in known:
            metadata["Acquisition_instrument"] = {"TEM": {"beam_energy": known["voltageKv"]}}
        return hs.signals.Signal2D(self.to_dask(chunks), axes=axes, metadata=metadata).as_lazy()

    def close(self) -> None:
        """Frees a loaded scan's memory now. Otherwise that happens when nothing refers to the scan any more."""
        if self._open:
            self._open.ticket = None
        self._open = None

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<stemkit scan {self.name}: {' × '.join(map(str, self.shape))} {self.dtype}>"
