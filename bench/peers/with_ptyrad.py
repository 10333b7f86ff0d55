"""PtyRAD with its own defaults on a simulated crystal, told the true probe and rotation.

    with_ptyrad.py PREFIX SLICES MODES PASSES THREADS TARGET DEVICE

It stops once its phase correlates TARGET with the truth, and prints each pass's times and correlation as JSON.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ptyrad.params import load_params
from ptyrad.solver import PtyRADSolver, reconstruction
from scipy.ndimage import map_coordinates


class Reached(Exception):
    """Ends the run."""


def parameters(prefix: str, truth: dict[str, Any], slices: int, modes: int, passes: int, out: str) -> dict[str, Any]:
    rows, cols = truth["scan"]
    side = truth["detector"][0]
    probe = {name: 10 * value for name, value in truth["aberrations"].items() if name.startswith("C")}
    probe["C10"] -= 10 * truth["thickness"] / 2 if slices > 1 else 0
    # Its azimuth is in degrees from the detector's columns, and ours in radians from the scan's rows.
    probe["phi12"] = 90 - (np.degrees(truth["aberrations"].get("phi12", 0)) - truth["rotation"])
    return {
        "init_params": {
            "probe_kv": truth["voltage"],
            "probe_conv_angle": truth["semiangle"],
            "probe_aberrations": probe,
            "probe_pmode_max": modes,
            "meas_Npix": side,
            "meas_calibration": {"mode": "dk", "value": 1 / truth["box"]},
            "meas_reshape": [-1, side, side],
            "meas_params": {"path": f"{prefix}.npy"},
            "pos_N_scan_slow": rows,
            "pos_N_scan_fast": cols,
            "pos_scan_step_size": truth["step"],
            "pos_scan_affine": [1, 0, -truth["rotation"], 0],
            "obj_Nlayer": slices,
            "obj_slice_thickness": 10 * truth["thickness"] / slices,
        },
        "recon_params": {"NITER": passes, "SAVE_ITERS": None, "output_dir": out},
    }


def correlation_of(model: Any, true_phase: np.ndarray) -> float:
    phase = model.opt_objp.numpy(force=True)[0].sum(0)
    corners = model.crop_pos.numpy(force=True) + model.opt_probe_pos_shifts.numpy(force=True)
    centres = corners + model.opt_probe.shape[1] // 2
    return float(np.corrcoef(map_coordinates(phase, centres.T), true_phase.ravel())[0, 1])


def seconds_of(work: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    wall = time.perf_counter()
    cpu = time.process_time()
    outcome = work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return outcome, {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def transforms_alone(side: int, waves: int, transforms: int, device: torch.device) -> dict[str, float]:
    batch = torch.randn(waves, side, side, dtype=torch.complex64, device=device)
    out = torch.fft.fft2(batch)

    def transform_all() -> None:
        for _ in range(transforms // waves):
            torch.fft.fft2(batch, out=out)

    return seconds_of(transform_all)[1]


def main() -> None:
    prefix = sys.argv[1]
    slices, modes, passes, threads = map(int, sys.argv[2:6])
    device = torch.device(sys.argv[7])
    torch.set_num_threads(threads)
    truth = json.loads(Path(f"{prefix}_truth.json").read_text())
    true_phase = np.load(f"{prefix}_phase.npy")
    done: list[dict[str, float]] = []
    own_step = reconstruction.recon_step

    def timed_step(*arguments: Any, **named: Any) -> Any:
        losses, seconds = seconds_of(lambda: own_step(*arguments, **named))
        done.append({**seconds, "correlation": correlation_of(arguments[2], true_phase)})
        if done[-1]["correlation"] >= float(sys.argv[6]):
            raise Reached
        return losses

    reconstruction.recon_step = timed_step
    with tempfile.TemporaryDirectory() as out:
        file = Path(out, "parameters.json")
        file.write_text(json.dumps(parameters(prefix, truth, slices, modes, passes, out)))
        try:
            PtyRADSolver(load_params(str(file)), device=device, seed=1).run()
        except Reached:
            pass
    transforms = transforms_alone(truth["detector"][0], 8 * threads, 4 * slices * modes * true_phase.size, device)
    print(json.dumps({"passes": done, "transforms": transforms}))


if __name__ == "__main__":
    main()
