"""Makes a function of each command, from the command's own account of itself."""

import json
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import Parameter, Signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ._command import run, warn
from ._flags import Flag, keyword_of, path_of, words_of
from ._result import Result, open_bundle


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    # Such as FILE. One that ends in ... may be repeated.
    arguments: list[str]
    flags: list[Flag]
    # "bundle", "json" or "file"
    gives: str


@cache
def _commands() -> dict[str, Command]:
    return {
        each["name"]: Command(**{**each, "flags": [Flag(**flag) for flag in each["flags"]]})
        for each in json.loads(run(["describe"]))
    }


def _call(command: Command, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
    with TemporaryDirectory(prefix="stemkit-") as scratch:
        flags = words_of(command.name, command.flags, options, Path(scratch))
        paths = [path_of(argument, Path(scratch)) for argument in arguments]
        printed = run([command.name, *flags, *([] if command.gives == "file" else ["--json"]), "--", *paths])
    if command.gives == "file":
        return None
    answer = json.loads(printed)
    for warning in answer.get("warnings", []) if isinstance(answer, dict) else []:
        warn(warning)
    return answer


def _is_of_array(command: Command, arguments: Sequence[Any], out: Any) -> bool:
    """Whether both this call and the bundle in `out` are of an array, whose scratch file is new each time."""
    try:
        manifest = json.loads(Path(out, "manifest.json").expanduser().read_bytes())
        was_array = Path(manifest["source"]["files"][0]["path"]).match("stemkit-*/*/array.npy")
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return was_array and manifest["operation"] == command.name and isinstance(arguments[0], np.ndarray)


def _analyse(command: Command, arguments: Sequence[Any], options: Mapping[str, Any]) -> Result:
    if options.get("out") is not None:
        _call(command, arguments, {"overwrite": _is_of_array(command, arguments, options["out"]) or None, **options})
        return open_bundle(options["out"])
    scratch = TemporaryDirectory(prefix="stemkit-")
    try:
        result = _analyse(command, arguments, {**options, "out": Path(scratch.name, command.name)})
    except BaseException:
        scratch.cleanup()
        raise
    weakref.finalize(result, scratch.cleanup)
    return result


def _signature(command: Command) -> Signature:
    arguments = [
        Parameter(
            name.lower().split()[0].rstrip("."),
            Parameter.VAR_POSITIONAL if "..." in name else Parameter.POSITIONAL_ONLY,
        )
        for name in command.arguments
    ]
    taken = {argument.name for argument in arguments}
    keywords = [keyword for keyword in dict.fromkeys(map(keyword_of, command.flags)) if keyword not in taken]
    return Signature([*arguments, *(Parameter(keyword, Parameter.KEYWORD_ONLY, default=None) for keyword in keywords)])


def _help(command: Command) -> str:
    def line(flag: Flag) -> str:
        return f"{keyword_of(flag)}={flag.placeholder or not flag.name.startswith('--no-')}: {flag.help}"

    return "\n".join([f"{command.summary[0].upper()}{command.summary[1:]}.", "", *map(line, command.flags)])


def function_names() -> list[str]:
    return list(_commands())


@cache
def function_named(name: str) -> Callable[..., Any]:
    command = _commands()[name]

    def function(*arguments: Any, **options: Any) -> Any:
        return (_analyse if command.gives == "bundle" else _call)(command, arguments, options)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "stemkit"
    function.__doc__ = _help(command)
    vars(function)["__signature__"] = _signature(command)
    return function


def read(file: Any, /, **options: Any) -> np.ndarray:
    """The frames of any format, as [scan row, scan column, detector row, detector column]. It takes convert's options."""
    with TemporaryDirectory(prefix="stemkit-") as scratch:
        frames = Path(scratch, "frames.npy")
        _call(_commands()["convert"], [file, frames], options)
        return np.load(frames)
