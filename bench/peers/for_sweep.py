"""What a user of NumPy, py4DSTEM, Matplotlib or Pillow would run in place of one of stemkit's commands.

for_sweep.py COMMAND OUT INPUT    INPUT is the JSON of an input of bench/sweep, with the optics of its sheet

Each is told the truth that it needs, imports only what it uses, and saves one array or one picture.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

OUT, INPUT = sys.argv[2], json.loads(sys.argv[3])
SIDE = INPUT["side"]
# As many as stemkit takes on a thin sheet.
PASSES = 6


def rows_of_frames() -> Any:
    return np.load(INPUT["scan"], mmap_mode="r").reshape(INPUT["rows"], INPUT["cols"], -1)


def radii() -> Any:
    return np.hypot(*(np.indices((SIDE, SIDE)) - SIDE / 2)).ravel()


def image() -> Any:
    relative = radii() / (INPUT["radiusShare"] * SIDE)
    masks = np.stack([relative <= 1, (relative > 1) & (relative <= 2)], 1).astype(np.float32)
    return [row.astype(np.float32) @ masks for row in rows_of_frames()]


def radial() -> Any:
    ring = radii().astype(np.intp)
    order, sizes = np.argsort(ring), np.bincount(ring)
    starts = sizes.cumsum() - sizes
    return [np.add.reduceat(row.take(order, 1), starts, 1, np.uint32) / sizes for row in rows_of_frames()]


def datacube() -> Any:
    import py4DSTEM

    return py4DSTEM.DataCube(np.load(INPUT["scan"]))


def disks() -> Any:
    import py4DSTEM

    radius = json.loads(Path(f"{INPUT['prefix']}_truth.json").read_text())["radius"]
    probe = py4DSTEM.Probe((radii() <= radius).reshape(SIDE, SIDE).astype(float))
    template = probe.get_kernel(mode="sigmoid", origin=(SIDE / 2, SIDE / 2), radii=(radius, 2 * radius))
    found = datacube().find_Bragg_disks(template, sigma_cc=0, subpixel="poly", minPeakSpacing=2 * radius)
    return found.histogram("raw").data


def phase_of(method: str, **optics: Any) -> Any:
    from py4DSTEM.process import phase

    cube = datacube()
    cube.calibration.set_R_pixel_size(INPUT["step"])
    cube.calibration.set_R_pixel_units("A")
    cube.calibration.set_Q_pixel_size(INPUT["semiangle"] / (INPUT["radiusShare"] * SIDE))
    cube.calibration.set_Q_pixel_units("mrad")
    return getattr(phase, method)(datacube=cube, energy=1e3 * INPUT["voltage"], verbose=False, **optics)


def with_probe(method: str) -> Any:
    made = phase_of(method, semiangle_cutoff=INPUT["semiangle"], defocus=-10 * INPUT["defocusNm"])
    quietly = {"plot_center_of_mass": False, "plot_rotation": False}
    quietly["plot_overlap_trotters" if method == "SSB" else "plot_probe_overlaps"] = False
    return made.preprocess(force_com_rotation=INPUT["rotation"], force_com_transpose=False, **quietly)


def ssb() -> Any:
    return with_probe("SSB").reconstruct(num_jobs=1).object


def ptycho() -> Any:
    return with_probe("SingleslicePtychography").reconstruct(num_iter=PASSES, max_batch_size=64).object


def parallax() -> Any:
    return phase_of("Parallax").preprocess(plot_average_bf=False).reconstruct(plot_aligned_bf=False).recon_BF


def screened(name: str, index: int = 0) -> Any:
    return np.load(f"{INPUT['bundles'][index]}/arrays/{name}.npy").astype(float)


def fft() -> None:
    from matplotlib.image import imsave

    imsave(f"{OUT}.png", np.log1p(abs(np.fft.fftshift(np.fft.fft2(screened("adf"))))))


def figure() -> None:
    from matplotlib.figure import Figure

    page = Figure()
    for axes, name in zip(page.subplots(1, 2), ["adf", "mean_dp"], strict=True):
        page.colorbar(axes.imshow(screened(name)))
    page.savefig(f"{OUT}.png", dpi=300)


def movie() -> None:
    from PIL import Image

    images = [screened("adf", index) for index in (0, 1)]
    first, *rest = (Image.fromarray(np.uint8(255 * (i - i.min()) / np.ptp(i))).resize((512, 512), 0) for i in images)
    first.save(f"{OUT}.gif", save_all=True, append_images=rest)


made = globals()[sys.argv[1]]()
if made is not None:
    np.save(OUT, made)
