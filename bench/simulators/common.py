"""What the simulators share: their command lines, the record of the truth, and some geometry."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np


def parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)


def coefficients(text: str) -> dict[str, float]:
    """Reads aberrations such as C10=-4,C12=1.5,phi12=0.5."""
    return {name: float(value) for name, value in (pair.split("=") for pair in text.split(","))}


def fill_in(options: argparse.Namespace, defaults: Mapping[str, Any]) -> None:
    for name, value in defaults.items():
        if getattr(options, name) is None:
            setattr(options, name, value)


def write_json(path: str | Path, value: object) -> None:
    Path(path).write_text(json.dumps(value) + "\n")


def save_scan(options: argparse.Namespace, arrays: Mapping[str, np.ndarray]) -> None:
    """Saves each array under the prefix and its suffix. The truth is written last, so it marks a finished scan."""
    Path(options.prefix).parent.mkdir(parents=True, exist_ok=True)
    for suffix, array in arrays.items():
        np.save(f"{options.prefix}{suffix}.npy", array)
    truth = {name: value for name, value in vars(options).items() if name != "prefix"}
    write_json(f"{options.prefix}_truth.json", truth)


def turned(degrees: float) -> np.ndarray:
    """The rotation from the detector's (row, column) to the scan's."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def wavelength(voltage_kv: float) -> float:
    """Of a relativistic electron, in angstrom."""
    volts = voltage_kv * 1e3
    return 12.2642597 / np.sqrt(volts * (1 + 0.97847558e-6 * volts))
