"""4D-STEM analysis by stemkit, with NumPy arrays in and out.

    scan = stemkit.open("scan_master.h5", semiangle=25)
    scan.shape, scan[10, 20], scan.to_dask()
    result = stemkit.screen(scan)
    result["adf"], result.pixel_size("adf"), result.results["rotationDeg"]

Each analysis of the command is a function here, and each of its flags a keyword: see dir(stemkit) and help(stemkit.ssb).
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._errors import StemkitError, StemkitWarning
from ._functions import function_named, function_names, read, run
from ._result import PixelSize, Result, open_bundle
from ._scan import Scan
from ._session import Session

if TYPE_CHECKING:
    from ._generated import *

__all__ = ["PixelSize", "Result", "Scan", "Session", "StemkitError", "StemkitWarning", "open_bundle", "read", "run"]


def __getattr__(name: str) -> Callable[..., Any]:
    # Tools probe a module for private names, which must not start the command.
    if name.startswith("_") or name not in function_names():
        raise AttributeError(f"module 'stemkit' has no attribute {name!r}")
    return function_named(name)


def __dir__() -> list[str]:
    try:
        return [*__all__, *function_names()]
    except StemkitError:
        return __all__
