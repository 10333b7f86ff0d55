"""Write a low-dose, strongly defocused scan of protein shells in ice, with a known answer.

The optics are 300 kV and 4 mrad, with 2.7 mm of spherical aberration and a rotation of 35 degrees. Some of the
electrons are an inelastic haze, and the patterns are a little blurred. NAME.npy holds the counts. NAME_phase.npy holds
the shells' true phase at a quarter of the step, so that [4 i, 4 j] lies under position (i, j).

    cryo.py DIR/NAME --dose 30 --c10 -1500
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.fft import fft2, fftfreq, fftshift, ifft2
from scipy.ndimage import gaussian_filter, map_coordinates

WAVELENGTH = 0.019687
SEMIANGLE = 4e-3
C30 = 2.7e7
TURN = np.radians(35)
# Waves are computed on a grid twice as fine as the detector's, whose disk has a radius of 24 pixels.
WINDOW = 192
DK = SEMIANGLE / WAVELENGTH / 48
PIXEL = 1 / (WINDOW * DK)
FIELD = 1280
AMPLITUDE_CONTRAST = 0.07


def shells(rng: np.random.Generator) -> np.ndarray:
    """Hollow spheres of 12 nm, with a rough density."""
    phase = np.zeros((FIELD, FIELD))
    placed: list[np.ndarray] = []
    radius = np.hypot(*(np.indices((120, 120)) - 60)) * PIXEL
    chord = 2 * (np.sqrt(np.clip(60**2 - radius**2, 0, None)) - np.sqrt(np.clip(40**2 - radius**2, 0, None)))
    for at in rng.integers(60, FIELD - 60, (400, 2)):
        if all(np.hypot(*(at - other)) * PIXEL > 135 for other in placed):
            placed.append(at)
            texture = gaussian_filter(rng.standard_normal(chord.shape), 2.2)
            shell = 1.6e-3 * chord * (1 + 0.3 * texture / texture.std())
            phase[at[0] - 60 : at[0] + 60, at[1] - 60 : at[1] + 60] += shell
    return phase


def places(positions: np.ndarray, scan: int, step: float) -> np.ndarray:
    """From scan positions, as (2, ...), to pixels of the field, whose axes are the detector's."""
    row, col = (positions - (scan - 1) / 2) * step / PIXEL
    cos, sin = np.cos(TURN), np.sin(TURN)
    return np.array([cos * row + sin * col, cos * col - sin * row]) + FIELD / 2


def elastic_patterns(specimen: np.ndarray, c10_nm: float, scan: int, step: float) -> np.ndarray:
    k = fftfreq(WINDOW, PIXEL)
    angle = WAVELENGTH * np.hypot(k[:, None], k)
    chi = 2 * np.pi / WAVELENGTH * (10 * c10_nm * angle**2 / 2 + C30 * angle**4 / 4)
    probe = np.clip((SEMIANGLE - angle) / WAVELENGTH / DK + 0.5, 0, 1) * np.exp(-1j * chi)
    probe = (probe / np.linalg.norm(probe)).astype("c8")
    patterns = np.empty((scan, scan, WINDOW // 2, WINDOW // 2), "f4")
    for at in np.ndindex(scan, scan):
        place = places(np.array(at), scan, step)
        row, col = corner = place.round().astype(int) - WINDOW // 2
        down, across = np.exp(-2j * np.pi * PIXEL * np.outer(place - corner, k)).astype("c8")
        wave = ifft2(probe * down[:, None] * across) * specimen[row : row + WINDOW, col : col + WINDOW]
        fine = np.abs(fft2(wave)) ** 2
        patterns[at] = fftshift(fine[::2, ::2] + fine[::2, 1::2] + fine[1::2, ::2] + fine[1::2, 1::2])
    return patterns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prefix")
    parser.add_argument("--dose", type=float, default=30, help="electrons for each square angstrom")
    parser.add_argument("--c10", type=float, default=-1500, help="in nm, up to about 2500 either way")
    parser.add_argument("--scan", type=int, default=56, help="positions along each side")
    parser.add_argument("--step", type=float, default=15.6, help="in angstrom; the scan may span up to 900")
    parser.add_argument("--haze", type=float, default=0.25, help="the share of the electrons that are inelastic")
    parser.add_argument("--haze-blur", type=float, default=2.5, help="how far the haze is spread, in pixels")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    phase = shells(rng)
    ice = gaussian_filter(rng.standard_normal((FIELD, FIELD)), 0.8)
    specimen = np.exp(1j * (phase + 0.035 * ice / ice.std()) - AMPLITUDE_CONTRAST * phase).astype("c8")
    elastic = elastic_patterns(specimen, args.c10, args.scan, args.step)
    haze = gaussian_filter(elastic.mean((0, 1)), args.haze_blur)
    patterns = (1 - args.haze) * gaussian_filter(elastic, (0, 0, 0.45, 0.45)) + args.haze * haze
    counts = rng.poisson(patterns * args.dose * args.step**2)

    Path(args.prefix).parent.mkdir(parents=True, exist_ok=True)
    np.save(f"{args.prefix}.npy", counts.astype(np.min_scalar_type(counts.max())))
    quarters = places(np.indices((4 * args.scan, 4 * args.scan)) / 4, args.scan, args.step)
    np.save(f"{args.prefix}_phase.npy", map_coordinates(phase, quarters, order=1).astype("f4"))


if __name__ == "__main__":
    main()
