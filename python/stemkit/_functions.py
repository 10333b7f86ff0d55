"""Makes a function of each command, from the command's own account of itself."""

import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ._child import own_child
from ._errors import warn
from ._held import ask
from ._result import Result, open_bundle
from ._scan import Scan
from ._scratch import ARRAY_PATTERN, new_folder, remove_with
from ._session import Session
from ._values import Command, documented, invocation, is_path, path_of

# A scan hands these on to whatever is done with it.
RUNNING = ("backend", "threads", "memory")


@cache
def _commands() -> dict[str, Command]:
    return {each["name"]: each for each in ask({"ask": "describe"})}


def _run(command: Command, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
    request = {"ask": "run", "module": command.get("module"), **invocation(command, arguments, options)}
    with own_child() if command["isApart"] else nullcontext(command.get("child")) as child:
        answer = ask(request, child=child)
    for warning in answer.get("warnings", []) if isinstance(answer, dict) else []:
        warn(warning)
    return answer


def _is_of_array(command: Command, arguments: Sequence[Any], out: Any) -> bool:
    """Whether both this call and the bundle in `out` are of an array, whose copy is new each time."""
    try:
        manifest = json.loads(Path(path_of(out), "manifest.json").read_bytes())
        first = arguments[0]._path if isinstance(arguments[0], Scan) else arguments[0]
        paths = [manifest["source"]["files"][0]["path"], *([path_of(first)] if is_path(first) else [])]
        return manifest["operation"] == command["name"] and all(Path(path).match(ARRAY_PATTERN) for path in paths)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _analyse(command: Command, arguments: Sequence[Any], options: Mapping[str, Any]) -> Result:
    if options.get("out") is not None:
        _run(command, arguments, {"overwrite": _is_of_array(command, arguments, options["out"]) or None, **options})
        return open_bundle(options["out"])
    folder = new_folder()
    try:
        result = _analyse(command, arguments, {**options, "out": folder / command["name"]})
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    remove_with(result, folder)
    return result


def _lasting(kind: str, command: Command, arguments: Sequence[Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """The request for something that goes on reading its file, wherever Python's working folder moves."""
    absolute = [os.path.abspath(path_of(each)) if is_path(each) else each for each in arguments]
    return {"ask": kind, **invocation(command, absolute, options)}


def _open(command: Command, arguments: Sequence[Any], options: Mapping[str, Any]) -> Scan:
    request = _lasting("scan", command, arguments, options)
    return Scan(request, {name: value for name, value in request["keywords"].items() if name in RUNNING})


def _prepare(command: Command, arguments: Sequence[Any], options: Mapping[str, Any]) -> Session:
    return Session(_lasting("session", command, arguments, options), command["step"])


CALLS: dict[str, Callable[..., Any]] = {"bundle": _analyse, "scan": _open, "session": _prepare}


def function_names() -> list[str]:
    return list(_commands())


@cache
def function_named(name: str) -> Callable[..., Any]:
    command = _commands()[name]

    def function(*arguments: Any, **options: Any) -> Any:
        return CALLS.get(command["gives"], _run)(command, arguments, options)

    return documented(function, command)


def run(module: str | os.PathLike[str], file: Any, /, **options: Any) -> Result:
    """Runs the analysis that a TypeScript module of your own defines. It takes that one's options, and the common ones."""
    path = os.path.abspath(path_of(module))
    with own_child() as child:
        [command] = ask({"ask": "describe", "module": path}, child=child)
        return _analyse({**command, "isApart": False, "module": path, "child": child}, [file], options)


def read(file: Any, /, **options: Any) -> np.ndarray:
    """The frames of any format, as [scan row, scan column, detector row, detector column]. It takes convert's options."""
    opening = _commands()["open"]
    if options.keys() <= {each["name"] for each in opening["keywords"]}:
        with _open(opening, [file], options) as scan:
            # Converting refuses to leave out scans that nobody chose to.
            if not scan._is_first_of_several:
                return np.asarray(scan)
    folder = new_folder()
    try:
        _run(_commands()["convert"], [file, folder / "frames.npy"], options)
        return np.load(folder / "frames.npy")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
