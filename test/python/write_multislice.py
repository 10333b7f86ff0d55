"""A scan of a few Gaussian atoms by NumPy's multislice, with what it must give.

    write_multislice.py PREFIX JSON

The detector's axes are the scan's. Every window is cut from the atoms' own formula, so nothing is interpolated.
"""

import json
import sys
from types import SimpleNamespace

import numpy as np

DEFAULTS = {
    "scan": [20, 22],
    "step": 0.5,
    "side": 48,
    "pixel": 0.25,
    "c10": -60,
    "depths": [0],
    "entrance": 0,
    "tilt": [0, 0],
    "jitter": 0,
    "source": 0,
    "bin": 1,
    "glow": 0,
}
WAVELENGTH = 0.025079  # 200 kV
SEMIANGLE = 0.02
DOSE = 1e5

prefix = sys.argv[1]
given = SimpleNamespace(**{**DEFAULTS, **json.loads(sys.argv[2])})
rng = np.random.default_rng(3)
nominal = np.moveaxis(np.indices(given.scan), 0, -1) * given.step
positions = nominal + rng.normal(0, given.jitter, nominal.shape)
sites = np.moveaxis(np.mgrid[-7:18:1.9, -7:18:1.9], 0, -1).reshape(-1, 2)
sites += rng.uniform(-0.4, 0.4, sites.shape)
layer_of = rng.integers(len(given.depths), size=len(sites))


def phase_of(layer, rows, cols):
    """On the grid of these coordinates. Depths are from the middle, and a column that enters at x lies tilt times its length on."""
    length = given.depths[layer] - given.entrance
    centres = sites[layer_of == layer] + 1e-3 * np.array(given.tilt) * length
    down, across = (
        np.exp(-((at[:, None] - centres[:, axis]) ** 2) / 0.18)
        for axis, at in enumerate([rows, cols])
    )
    return 0.6 * down @ across.T


u = np.fft.fftfreq(given.side, given.pixel)
squares = u[:, None] ** 2 + u**2
aperture = np.clip((SEMIANGLE / WAVELENGTH - np.sqrt(squares)) / u[1] + 0.5, 0, 1)
probe = (
    aperture
    * np.exp(-1j * np.pi * WAVELENGTH * given.c10 * squares)
    / np.linalg.norm(aperture)
)
window = np.fft.fftfreq(given.side) * given.side * given.pixel
offsets = [[-given.source, 0], [given.source, 0]] if given.source else [[0, 0]]
patterns = np.zeros((*given.scan, given.side, given.side))
for index in np.ndindex(*given.scan):
    for row, col in positions[index] + offsets:
        wave = probe
        for layer, distance in enumerate(np.diff([0, *given.depths])):
            wave = np.fft.ifft2(
                wave * np.exp(-1j * np.pi * WAVELENGTH * distance * squares)
            )
            wave = np.fft.fft2(
                wave * np.exp(1j * phase_of(layer, row + window, col + window))
            )
        patterns[index] += np.abs(wave) ** 2 / len(offsets)

halo = 1 / (1 + squares) ** 2
patterns = np.fft.fftshift(patterns + given.glow * halo / halo.sum(), (2, 3))
binned = given.side // given.bin
patterns = patterns.reshape(*given.scan, binned, given.bin, binned, given.bin).sum(
    (3, 5)
)
np.save(f"{prefix}.npy", rng.poisson(DOSE * patterns).astype(np.uint16))
np.save(f"{prefix}_positions.npy", positions)

given.tilt = [0, 0]
layers = [
    [phase_of(layer, *at[:, None]).item() for at in positions.reshape(-1, 2)]
    for layer in range(len(given.depths))
]
np.save(f"{prefix}_slices.npy", np.array(layers))
