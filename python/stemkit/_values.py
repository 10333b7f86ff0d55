"""From Python's values to a request's. src/apps/bridge/spelling.ts makes flags of them, and the command checks those."""

import difflib
import keyword
import os
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter, Signature
from itertools import zip_longest
from typing import Any

import numpy as np

from ._errors import StemkitError
from ._scan import Scan
from ._scratch import SharedArray

# One entry of `stemkit describe`.
Command = dict[str, Any]


def _invalid(message: str) -> StemkitError:
    return StemkitError("invalid-option", message)


def is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def path_of(value: Any) -> str:
    return os.path.expanduser(os.fsdecode(value))


def _shared(value: Any) -> SharedArray:
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise _invalid(f"give a path or an array of numbers, not this {type(value).__name__}.")
    return SharedArray(array)


def _value(name: str, value: Any) -> Any:
    if value is None or isinstance(value, str) and not value.startswith(("~/", "~\\")):
        return value
    if is_path(value):
        return path_of(value)
    if value is Ellipsis:
        value = slice(None)
    if isinstance(value, slice | range):
        if value.step not in (None, 1):
            raise _invalid(f"{name} takes ranges without a step, not {value}.")
        return {"ends": [np.asarray(end).item() for end in (value.start, value.stop)]}
    if isinstance(value, Mapping):
        return {"named": [[str(key), _value(name, each)] for key, each in value.items()]}
    if np.ma.is_masked(value):
        raise _invalid(f"{name} is a masked array. Say what its masked values stand for, as with .filled(0).")
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    if hasattr(value, "__array__") and not isinstance(value, np.number):
        array = np.asarray(value)
        # A table with two columns lists pairs. Any other is an image.
        if array.ndim >= 2 and (array.dtype == bool or array.shape[-1] != 2):
            return _shared(array)
        value = array.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_value(name, each) for each in value]
    return value if isinstance(value, bool) else str(value)


def _file(name: str, value: Any) -> Any:
    """For an option that reads a file: a table of numbers is the file's contents, whatever its shape."""
    if isinstance(value, Scan) and not value._held.request["keywords"]:
        [source] = value._held.request["arguments"]
        return source if is_path(source) else _shared(value)
    is_table = not np.ma.is_masked(value) and not is_path(value) and np.ndim(value) >= 2
    return _shared(value) if is_table else _value(name, value)


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def documented(function: Callable[..., Any], command: Command) -> Callable[..., Any]:
    arguments = [
        Parameter(
            name.lower().split()[0].rstrip("."),
            Parameter.VAR_POSITIONAL if "..." in name else Parameter.POSITIONAL_ONLY,
        )
        for name in command["arguments"]
    ]
    taken = {argument.name for argument in arguments}
    names = [python_name(each["name"]) for each in command["keywords"] if each["name"] not in taken]
    keywords = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in names]
    summary = command["summary"]
    lines = [line for each in command["keywords"] for line in each["help"]]
    function.__name__ = function.__qualname__ = command["name"]
    function.__module__ = "stemkit"
    function.__doc__ = "\n".join([f"{summary[0].upper()}{summary[1:]}.", "", *lines])
    vars(function)["__signature__"] = Signature([*arguments, *keywords])
    return function


def keywords_of(command: Command, options: Mapping[str, Any]) -> dict[str, Any]:
    known = {python_name(each["name"]): each for each in command["keywords"]}
    for name in options.keys() - known.keys():
        nearest = difflib.get_close_matches(name.lower(), known, 1)
        advice = f"Did you mean {nearest[0]}?" if nearest else f"It takes {', '.join(known)}."
        raise _invalid(f"{command['name']} has no option {name}. {advice}")
    return {
        known[name]["name"]: (_file if known[name]["type"] == "array" else _value)(name, value)
        for name, value in options.items()
        if value is not None
    }


def _with_bad_pixels(arguments: list[Any], options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The mask of masked frames becomes the mask of bad pixels, if that is what it is."""
    for frames in filter(np.ma.is_masked, arguments):
        each = np.ma.getmaskarray(frames).reshape(-1, *frames.shape[-2:])
        if frames.ndim < 3 or len(arguments) > 1 or (each.any(0) != each.all(0)).any():
            raise _invalid(
                "a masked array can only be one scan whose every frame has the same pixels masked. "
                "Say what the masked values stand for, as with .filled(0), or choose frames with positions=."
            )
        given = options.get("mask")
        others = np.load(path_of(given)) if is_path(given) else np.asarray(False if given is None else given)
        if others.ndim and others.shape != each.shape[1:]:
            raise _invalid(f"the mask has the shape {others.shape}, but the frames have {each.shape[1:]}.")
        return {**options, "mask": each[0] | (others != 0)}
    return options


def _argument(value: Any) -> Any:
    if isinstance(value, Scan):
        return value._held
    return path_of(value) if is_path(value) else _shared(value)


def invocation(command: Command, arguments: Iterable[Any], options: Mapping[str, Any]) -> dict[str, Any]:
    given = list(arguments)
    # What takes any number of inputs takes a list of them too.
    if command["arguments"][0].endswith("...") and len(given) == 1 and isinstance(given[0], list | tuple):
        given = list(given[0])
    # The second argument of convert is its output.
    inputs = [each for each, name in zip_longest(given, command["arguments"]) if name != "OUT"]
    keywords = keywords_of(command, _with_bad_pixels(inputs, options))
    taken = {each["name"] for each in command["keywords"]}
    for scan in (each for each in given if isinstance(each, Scan)):
        keywords = {**{name: value for name, value in scan._running.items() if name in taken}, **keywords}
    return {"name": command["name"], "arguments": list(map(_argument, given)), "keywords": keywords, "cwd": os.getcwd()}
