"""From Python's values to the words of a command. Checking them is left to the command."""

import difflib
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import StemkitError


@dataclass(frozen=True)
class Flag:
    name: str
    # Such as ROWSxCOLS; empty for a switch.
    placeholder: str
    help: str


def path_of(value: Any, scratch: Path) -> str:
    """A path as it is, or an array as a file in `scratch`."""
    if isinstance(value, str | bytes | os.PathLike):
        return os.path.expanduser(os.fsdecode(value))
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise StemkitError("invalid-option", f"give a path or an array of numbers, not this {type(value).__name__}.")
    path = Path(tempfile.mkdtemp(dir=scratch), "array.npy")
    np.save(path, array)
    return str(path)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _text(value: Any, as_ranges: bool) -> str:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, slice | range) and value.step in (None, 1):
        return f"{value.start or 0}:{value.stop}"
    if isinstance(value, Mapping):
        return ",".join(f"{name}={_text(each, as_ranges=True)}" for name, each in value.items())
    if not _is_list(value):
        return "" if value is None else str(value)
    values = list(value)
    parts = [_text(each, as_ranges) for each in values]
    if any(_is_list(each) or each is None or isinstance(each, slice) for each in values):
        return ",".join(parts) if as_ranges else ";".join(part.replace(" ", "") for part in parts)
    if any(isinstance(each, str) for each in values):
        return ",".join(parts)
    # With the space, the command cannot take 1,5 for one and a half.
    return (":" if as_ranges else ", ").join(parts)


def _texts(placeholder: str, value: Any, scratch: Path) -> list[str]:
    """One for each time that the flag is given."""
    is_number = placeholder.endswith("|NUMBER") and isinstance(value, int | float | np.number)
    if placeholder.startswith(("FILE", "DIR")) and not is_number:
        return [path_of(value, scratch)]
    if "=" in placeholder and isinstance(value, Mapping):
        return [f"{name}={each}" for name, each in value.items()]
    if ("=" in placeholder or placeholder == "TEXT") and _is_list(value):
        return [str(each) for each in value]
    if "x" in placeholder and _is_list(value):
        return ["x".join(str(each) for each in value)]
    if "," in placeholder and ":" not in placeholder and _is_list(value):
        return [_text(np.ravel(value), as_ranges=False)]
    return [_text(value, as_ranges=":" in placeholder)]


def keyword_of(flag: Flag) -> str:
    return flag.name.removeprefix("--").removeprefix("no-").replace("-", "_")


def words_of(command: str, flags: list[Flag], options: Mapping[str, Any], scratch: Path) -> list[str]:
    words: list[str] = []
    for keyword, value in options.items():
        forms = [flag for flag in flags if keyword_of(flag) == keyword]
        if not forms:
            keywords = list(dict.fromkeys(map(keyword_of, flags)))
            nearest = difflib.get_close_matches(keyword.lower(), keywords, 1)
            advice = f"Did you mean {nearest[0]}?" if nearest else f"It takes {', '.join(keywords)}."
            raise StemkitError("invalid-option", f"{command} has no option {keyword}. {advice}")
        if value is None:
            continue
        if forms[0].placeholder:
            words += [f"{forms[0].name}={text}" for text in _texts(forms[0].placeholder, value, scratch)]
        elif isinstance(value, bool | np.bool_):
            words += [flag.name for flag in forms if flag.name.startswith("--no-") != bool(value)]
        else:
            raise StemkitError("invalid-option", f"{keyword} must be True or False, not {value!r}.")
    return words
