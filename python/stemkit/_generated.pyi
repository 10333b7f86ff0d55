# Written by scripts/python-stubs.ts.
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike, NDArray

from ._result import Result
from ._scan import Scan
from ._session import Session, SessionResult

_Switch: TypeAlias = bool | None
_Number: TypeAlias = float | str | None
_Pair: TypeAlias = Sequence[float] | NDArray[Any] | _Number
_Region: TypeAlias = slice | Sequence[Any] | str | None
_Named: TypeAlias = Mapping[str, Any] | str | None
_Path: TypeAlias = str | os.PathLike[str] | None
_Array: TypeAlias = Scan | ArrayLike | _Path
_Input: TypeAlias = Scan | ArrayLike | str | os.PathLike[str] | Sequence[Any]

def open(
    file: _Input, /, *, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Scan:
    """Open an acquisition as a scan that is indexed like an array, and read only where it is."""

def load(
    file: _Input, /, *, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Scan:
    """Read an acquisition into memory, exact and compressed, as a scan on which all further work is quicker."""

def screen(
    file: _Input, /, *, disk: Any = None, descan: _Switch = None, rotation: _Number = None,
    transpose: _Switch = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None,
    overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Take a first look: the mean pattern, virtual images, centre of mass, scan rotation and iDPC."""

def ssb(
    file: _Input, /, *, disk: Any = None, descan: _Switch = None, aberrations: _Named = None,
    depth: _Number = None, tilt: _Pair = None, rotation: _Number = None, transpose: _Switch = None,
    estimated: _Switch = None, upsample: Literal[1, 2, 3, 4, 8] | None = None, regularised: _Switch = None,
    loss: _Switch = None, fit: _Switch = None, fit_order: _Number = None, fit_depth: _Switch = None,
    fit_tilt: _Switch = None, bounds: _Named = None, objective: Literal["agreement", "variance"] | None = None,
    trials: _Number = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None,
    overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Reconstruct a phase image by single-sideband ptychography, with given or fitted aberrations."""

def parallax(
    file: _Input, /, *, disk: Any = None, descan: _Switch = None, aberrations: _Named = None,
    rotation: _Number = None, transpose: _Switch = None, fit: _Switch = None, amplitude_contrast: _Number = None,
    upsample: Literal[1, 2, 3, 4, 8] | None = None, out: _Path = None, tiff: _Switch = None,
    refresh: _Switch = None, overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None,
    flyback: _Number = None, skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Make a tilt-corrected bright field, by aligning the images of the disk's pixels with given or fitted aberrations."""

def cluster(
    file: _Input, /, *, classes: _Number = None, components: _Number = None, factors: _Number = None,
    disk: Any = None, descan: _Switch = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None,
    overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Find the kinds of pattern in a scan, and where each lies."""

def disks(
    file: _Input, /, *, probe: _Array = None, vacuum: _Region = None, disk: Any = None, threshold: _Number = None,
    dark_field: Any = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None,
    overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Find the Bragg disks in every pattern, and make dark-field images from them."""

def drift(
    first: _Input, second: _Input, /, *, image: _Path = None, turn: _Number = None, out: _Path = None,
    tiff: _Switch = None, refresh: _Switch = None, overwrite: _Switch = None, scan: _Pair = None,
    serpentine: _Switch = None, flyback: _Number = None, skip_frames: _Number = None, scan_index: _Number = None,
    sum_scans: _Switch = None, complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Measure the drift in two scans taken at right angles, and merge their images without it."""

def fft(
    bundle: _Input, /, *, panel: _Path = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None,
    overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Take the Fourier transform of an image in a bundle."""

def fields(
    file: _Input, /, *, vacuum: _Array = None, reference: _Region = None, thickness: _Number = None,
    rotation: _Number = None, transpose: _Switch = None, disk: Any = None, descan: _Switch = None,
    out: _Path = None, tiff: _Switch = None, refresh: _Switch = None, overwrite: _Switch = None,
    scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None, skip_frames: _Number = None,
    scan_index: _Number = None, sum_scans: _Switch = None, complete_rows: _Switch = None, dataset: _Path = None,
    raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Map magnetic and electric fields, their phase and the charge, from the deflection of the disk's edge."""

def image(
    file: _Input, /, *, detector: Any = None, pattern: Literal["mean", "sum", "max"] | None = None,
    disk: Any = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None, overwrite: _Switch = None,
    scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None, skip_frames: _Number = None,
    scan_index: _Number = None, sum_scans: _Switch = None, complete_rows: _Switch = None, dataset: _Path = None,
    raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Make virtual images with your own detectors, and the mean or maximum pattern of a region."""

def orientation(
    file: _Input, /, *, crystal: Any = None, precession: _Number = None, rotation: _Number = None,
    transpose: _Switch = None, refine: _Switch = None, ellipse: Any = None, probe: _Array = None,
    vacuum: _Region = None, disk: Any = None, threshold: _Number = None, out: _Path = None, tiff: _Switch = None,
    refresh: _Switch = None, overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None,
    flyback: _Number = None, skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Map the phases, orientations and grains of crystals that are given as CIFs."""

def pdf(
    file: _Input, /, *, composition: _Path = None, each: Literal["position"] | None = None, classes: _Path = None,
    q_max: _Number = None, ring: Any = None, standard: Any = None, disk: Any = None, descan: _Switch = None,
    ellipse: Any = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None,
    overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Measure the pair distribution function of a glass or a powder, and the distances between its atoms."""

def ptycho(
    file: _Input, /, *, slices: _Number = None, thickness: _Number = None, tilt: _Pair = None,
    modes: _Number = None, iterations: _Number = None, aberrations: _Named = None, rotation: _Number = None,
    transpose: _Switch = None, disk: Any = None, descan: _Switch = None,
    loss: Literal["poisson", "amplitude"] | None = None, fixed_probe: _Switch = None,
    fixed_positions: _Switch = None, depth_smoothing: _Number = None, denoise: _Switch = None, frc: _Switch = None,
    checkpoint: _Number = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None,
    overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Reconstruct a quantitative phase by iterative multislice ptychography."""

def radial(
    file: _Input, /, *, each: Literal["profile", "polar"] | None = None, ring_width: _Number = None,
    sectors: _Number = None, ring: Any = None, standard: Any = None, disk: Any = None, descan: _Switch = None,
    ellipse: Any = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None,
    overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Make radial profiles and polar patterns, corrected for the beam's position and for elliptical distortion."""

def series(
    *file: _Input, probe_from: _Path = None, average: _Switch = None, disk: Any = None, descan: _Switch = None,
    aberrations: _Named = None, depth: _Number = None, tilt: _Pair = None, rotation: _Number = None,
    transpose: _Switch = None, estimated: _Switch = None, upsample: Literal[1, 2, 3, 4, 8] | None = None,
    regularised: _Switch = None, loss: _Switch = None, fit: _Switch = None, fit_order: _Number = None,
    fit_depth: _Switch = None, fit_tilt: _Switch = None, bounds: _Named = None,
    objective: Literal["agreement", "variance"] | None = None, trials: _Number = None, out: _Path = None,
    tiff: _Switch = None, refresh: _Switch = None, overwrite: _Switch = None, scan: _Pair = None,
    serpentine: _Switch = None, flyback: _Number = None, skip_frames: _Number = None, scan_index: _Number = None,
    sum_scans: _Switch = None, complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Any:
    """Reconstruct a series of acquisitions by SSB, and optionally align and average them."""

def strain(
    file: _Input, /, *, reference: _Region = None, own_reference: _Switch = None, rotation: _Number = None,
    transpose: _Switch = None, lattice: Any = None, axis: Any = None, reflection: Any = None, ellipse: Any = None,
    max_strain: Any = None, max_rotation: _Number = None, probe: _Array = None, vacuum: _Region = None,
    disk: Any = None, threshold: _Number = None, out: _Path = None, tiff: _Switch = None, refresh: _Switch = None,
    overwrite: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Result:
    """Map the strain from the positions of the Bragg disks."""

def inspect(
    file: _Input, /, *, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
) -> Any:
    """Show what a file or a folder holds, and whether each acquisition is complete."""

def convert(
    file: _Input, out: _Input, /, *, center: _Switch = None, disk: Any = None, electrons: _Switch = None,
    dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64", "scaled_uint16"] | None = None,
    saturate: _Switch = None, shard: _Number = None, array: _Path = None, overwrite: _Switch = None,
    scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None, skip_frames: _Number = None,
    scan_index: _Number = None, sum_scans: _Switch = None, complete_rows: _Switch = None, dataset: _Path = None,
    raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Any:
    """Save an acquisition, a part of it, or a result in a format that another program reads."""

def batch(
    dir: _Input, /, *sbatch: _Input, out: _Path = None, pipeline: _Path = None, watch: _Switch = None,
    settle: _Number = None, slurm: _Switch = None, refresh: _Switch = None, tiff: _Switch = None,
    overwrite: _Switch = None, disk: Any = None, descan: _Switch = None, rotation: _Number = None,
    transpose: _Switch = None, scan: _Pair = None, serpentine: _Switch = None, flyback: _Number = None,
    skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> Any:
    """Process every acquisition in a folder, and write an index of the results."""

def figure(
    *bundle: _Input, out: _Path = None, panels: Any = None, width: Any = None, dpi: _Number = None,
    columns: _Number = None, font_size: _Number = None, title: Any = None, letters: _Switch = None,
    marks: _Switch = None, same_limits: _Switch = None, log: _Switch = None, overwrite: _Switch = None,
    colormap: Any = None, limits: Any = None, percentiles: Any = None,
) -> None:
    """Make an SVG or PNG figure from saved results, with scale bars and colour bars."""

def movie(
    *bundle: _Input, out: _Path = None, sort: _Switch = None, panels: Any = None, fps: _Number = None,
    height: _Number = None, colormap: _Path = None, limits: Any = None, percentiles: Any = None,
    log: _Switch = None, labels: Any = None, overwrite: _Switch = None,
) -> None:
    """Make a GIF or MP4 movie from a series of saved results."""

class _SsbSession(Session):
    def reconstruct(
        self, *, aberrations: _Named = None, depth: _Number = None, tilt: _Pair = None, rotation: _Number = None,
        transpose: _Switch = None, estimated: _Switch = None, upsample: Literal[1, 2, 3, 4, 8] | None = None,
        regularised: _Switch = None, loss: _Switch = None, fit: _Switch = None, fit_order: _Number = None,
        fit_depth: _Switch = None, fit_tilt: _Switch = None, bounds: _Named = None,
        objective: Literal["agreement", "variance"] | None = None, trials: _Number = None, seed: _Number = None,
    ) -> SessionResult:
        """Give the result for these options, from what the session has prepared."""

def prepare_ssb(
    file: _Input, /, *, disk: Any = None, descan: _Switch = None, scan: _Pair = None, serpentine: _Switch = None,
    flyback: _Number = None, skip_frames: _Number = None, scan_index: _Number = None, sum_scans: _Switch = None,
    complete_rows: _Switch = None, dataset: _Path = None, raw_shape: _Pair = None,
    raw_dtype: Literal["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float32", "float64"] | None = None,
    raw_offset: _Number = None, raw_gap: _Number = None, raw_big_endian: _Switch = None, dark: _Array = None,
    gain: _Array = None, units_per_electron: _Number = None, saturation: _Number = None, region: _Region = None,
    detector_region: _Region = None, bin: _Number = None, scan_bin: _Number = None, positions: Any = None,
    bad_pixels: Literal["zero", "median", "keep"] | None = None, mask: _Array = None, random: _Number = None,
    seed: _Number = None, voltage: _Number = None, semiangle: _Number = None, step: _Pair = None,
    pixel_size: _Number = None, calibration: _Path = None,
    backend: Literal["auto", "cpu", "webgpu", "cuda", "metal", "reference"] | None = None, threads: _Number = None,
    memory: Any = None,
) -> _SsbSession:
    """Read an acquisition once, as a session whose reconstruct gives each further ssb result quickly."""
