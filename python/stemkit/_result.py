"""A bundle, as arrays and their calibration."""

import hashlib
import html
import io
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._errors import StemkitError

BUNDLE_VERSION = 1


class PixelSize(NamedTuple):
    """Down and across. The unit is "Å", "mrad", "1/Å", or "px" where there is no calibration."""

    row: float
    col: float
    unit: str


class Result:
    """What an analysis found. `result["adf"]` is an array, and the result stands for its folder wherever a path may."""

    folder: Path
    manifest: dict[str, Any]
    arrays: dict[str, np.ndarray]
    report: str

    def __init__(self, folder: Path, manifest: dict[str, Any], arrays: dict[str, np.ndarray], report: str) -> None:
        self.folder, self.manifest, self.arrays, self.report = folder, manifest, arrays, report

    @property
    def _record(self) -> dict[str, Any]:
        """As much of the manifest as says what was asked and found."""
        return self.manifest

    @property
    def results(self) -> dict[str, Any]:
        """The numbers that were found, such as rotationDeg and confidence."""
        return self._record["results"]

    @property
    def warnings(self) -> list[str]:
        return self._record["warnings"]

    @property
    def calibration(self) -> dict[str, Any]:
        """Those of voltageKv, semiangleMrad, stepAngstrom, pixelMrad and pixelPerAngstrom that are known, after any bin."""
        return {name: known["value"] for name, known in self._record["parameters"]["calibration"].items()}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.arrays:
            raise KeyError(f"there is no array {name}, only {', '.join(self.arrays)}")
        return self.arrays[name]

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def _grid(self, name: str) -> tuple[tuple[int, ...], PixelSize]:
        """The shape and the pixels of the array's last two axes that have one unit."""
        shape = self[name].shape
        if "scales" not in self.manifest:
            raise StemkitError("unsupported", f"{self.folder}: this bundle records no pixel sizes. Compute it again.")
        axes = self.manifest["scales"][name]["axes"]
        for first in reversed(range(len(shape) - 1)):
            down, across = axes[first : first + 2]
            if down and across and down["unit"] == across["unit"]:
                return shape[first : first + 2], PixelSize(down["step"], across["step"], down["unit"])
        raise StemkitError("invalid-option", f"{name} is not an image.")

    def pixel_size(self, name: str) -> PixelSize:
        """Of an image or a pattern, or of those in a stack."""
        return self._grid(name)[1]

    def extent(self, name: str) -> tuple[float, float, float, float]:
        """For Matplotlib's imshow, in the unit of `pixel_size`."""
        (rows, cols), size = self._grid(name)
        return (0, cols * size.col, rows * size.row, 0)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<stemkit {self._record['operation']} of {self._record['source']['name']}: {', '.join(self.arrays)}>"

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles out of the notebook.
        style = "width:100%;height:760px;border:0;resize:vertical"
        return f'<iframe title="stemkit report" sandbox style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'


def signed(array: np.ndarray) -> np.ndarray:
    """Sums of counts are stored without a sign, and the difference of two would wrap around."""
    return array.view(np.int64) if array.dtype == np.uint64 and array.max(initial=0) < 2**63 else array


def _contents(path: Path, missing_code: str) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise StemkitError(missing_code, f"{path}: this part of a bundle is missing.", str(path)) from None
    except OSError as error:
        raise StemkitError("unreadable", f"{path}: {error.strerror}.", str(path)) from error


def _array(folder: Path, name: str, sha256: str) -> np.ndarray:
    if not name.replace("_", "0").isalnum():
        raise ValueError(name)
    path = folder / "arrays" / f"{name}.npy"
    contents = _contents(path, "corrupt")
    if hashlib.sha256(contents).hexdigest() != sha256:
        raise StemkitError("corrupt", f"{path}: it has changed since the bundle was written.", str(path))
    return signed(np.load(io.BytesIO(contents)))


def open_bundle(folder: str | os.PathLike[str]) -> Result:
    """Reads a bundle, and checks its arrays against their hashes. It needs neither the command nor the source."""
    path = Path(folder).expanduser().absolute()
    try:
        manifest = json.loads(_contents(path / "manifest.json", "not-found"))
        if manifest["format"] != "stemkit-bundle":
            raise ValueError(manifest["format"])
        if manifest["version"] != BUNDLE_VERSION:
            message = f"{path}: this bundle has format version {manifest['version']}. Update stemkit."
            raise StemkitError("unsupported", message, str(path))
        arrays = {name: _array(path, name, record["sha256"]) for name, record in manifest["arrays"].items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise StemkitError("corrupt", f"{path}: there is no readable stemkit manifest here.", str(path)) from error
    return Result(path, manifest, arrays, _contents(path / "report.html", "corrupt").decode(errors="replace"))
