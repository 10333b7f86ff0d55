"""An acquisition that was read once, so that each further result is quick."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._child import Sink, shared_child
from ._errors import StemkitError, warn
from ._held import Held, ask
from ._result import Result, open_bundle, signed
from ._scratch import new_folder, remove_with
from ._values import Command, documented, keywords_of, path_of

if TYPE_CHECKING:
    from typing_extensions import Self


class SessionResult(Result):
    """Its arrays and numbers are at hand. Its bundle is written when something needs that, such as the report."""

    def __init__(self, request: dict[str, Any]) -> None:
        sink = Sink()
        self._held = Held(request)
        ticket = self._held.make(shared_child(), sink)
        # It stands alone, so closing its session frees that.
        ticket.sources.clear()
        self._found = ticket.answer["record"]
        self.arrays = {
            each["name"]: signed(part.view(each["dtype"]).reshape(each["shape"]))
            for each, part in zip(ticket.answer["arrays"], sink.parts)
        }

    @property
    def _record(self) -> dict[str, Any]:
        return self._found

    def save(self, folder: str | os.PathLike[str], *, tiff: bool = False, overwrite: bool = False) -> Result:
        """Writes its bundle, and gives that."""
        path = os.path.abspath(path_of(folder))
        ask({"ask": "save", "result": self._held, "folder": path, "tiff": tiff, "overwrite": overwrite})
        return open_bundle(path)

    @cached_property
    def _saved(self) -> Result:
        folder = new_folder()
        remove_with(self, folder)
        return self.save(Path(folder, self._found["operation"]))

    def __getattr__(self, name: str) -> Any:
        if name not in ("folder", "manifest", "report"):
            raise AttributeError(f"a result has no attribute {name!r}")
        return getattr(self._saved, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self.folder, self.manifest, self.arrays, self.report)


class Session:
    """From a function such as `stemkit.prepare_ssb`. Close it to free its memory, or use it in a `with` statement."""

    def __init__(self, request: dict[str, Any], step: Command) -> None:
        self._step = step
        self._held: Held | None = Held(request)
        self._held.make(shared_child())

    @property
    def reconstruct(self) -> Callable[..., SessionResult]:
        """Gives the result for the options that may change within a session."""
        return documented(lambda **options: self._reconstruct(options), self._step)

    def _reconstruct(self, options: dict[str, Any]) -> SessionResult:
        if self._held is None:
            raise StemkitError("invalid-option", "the session is closed.")
        result = SessionResult({"ask": "step", "session": self._held, "keywords": keywords_of(self._step, options)})
        for warning in result.warnings:
            warn(warning)
        return result

    def close(self) -> None:
        if self._held:
            self._held.ticket = None
        self._held = None

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
