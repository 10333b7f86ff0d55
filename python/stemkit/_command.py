"""Finds the stemkit command."""

import json
import os
import shutil
from pathlib import Path

from ._errors import StemkitError

BUNDLED = Path(__file__).parent / "bin" / ("stemkit.exe" if os.name == "nt" else "stemkit")


def _in_checkout() -> list[str] | None:
    """The command of the checkout that pip installed this package from."""
    # These take longer to import than all the rest of the package.
    from importlib import metadata
    from urllib.parse import urlparse
    from urllib.request import url2pathname

    try:
        origin = json.loads(metadata.distribution("stemkit").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    if "dir_info" not in origin:
        return None
    checkout = Path(url2pathname(urlparse(origin["url"]).path)).parent
    script = checkout / "bin" / "stemkit.js"
    bun = shutil.which("bun", path=checkout / ".tools" / "bin") or shutil.which("bun")
    return [bun, str(script)] if bun and script.is_file() and (checkout / "node_modules").is_dir() else None


def find_command() -> list[str]:
    if BUNDLED.is_file():
        return [str(BUNDLED)]
    named = os.environ.get("STEMKIT_COMMAND")
    if program := shutil.which(named or "stemkit"):
        return [program]
    if not named and (words := _in_checkout()):
        return words
    problem = f"STEMKIT_COMMAND is {named}, which is not a program" if named else "The stemkit command was not found"
    raise StemkitError("not-found", f"{problem}. Put stemkit on the PATH, or set STEMKIT_COMMAND to its path.")
