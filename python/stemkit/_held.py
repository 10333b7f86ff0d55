"""What the child holds for Python: scans, sessions and their results."""

import os
import weakref
from collections.abc import Callable
from typing import Any

from ._child import Child, Sink, shared_child
from ._scratch import SharedArray


class Ticket:
    """The child holds a thing, and what that was made from, for as long as this lives."""

    def __init__(self, child: Child, number: int, answer: Any, sources: list["Ticket"]) -> None:
        self.child, self.number, self.answer, self.sources = child, number, answer, sources
        weakref.finalize(self, child.release, number).atexit = False


class Held:
    """It keeps the request that made it. So it is made again in a fork, after pickling, and if the child has died."""

    def __init__(self, request: dict[str, Any], check: Callable[[Any], None] | None = None) -> None:
        self.request = request
        # Throws if the answer to the request is no longer what it was.
        self.check = check
        self.ticket: Ticket | None = None

    def make(self, child: Child, sink: Sink | None = None, **changes: Any) -> Ticket:
        sources: list[Ticket] = []
        number, answer = child.ask(_plain({**self.request, **changes}, child, sources), sink)
        ticket = Ticket(child, number, answer, sources)
        if self.check:
            self.check(answer)
        if not child.is_for_one_call:
            self.ticket = ticket
        return ticket

    def ticket_in(self, child: Child) -> Ticket:
        ticket = self.ticket
        return ticket if ticket and ticket.child is child else self.make(child)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "ticket": None}


def _plain(value: Any, child: Child, used: list[Ticket]) -> Any:
    if isinstance(value, Held):
        used.append(value.ticket_in(child))
        return used[-1].number
    if isinstance(value, dict):
        return {name: _plain(each, child, used) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each, child, used) for each in value]
    return os.fspath(value) if isinstance(value, SharedArray) else value


def ask(request: dict[str, Any], sink: Sink | None = None, child: Child | None = None) -> Any:
    """A request may name what is held, in dicts and lists. Tuples are passed on as they are."""
    child = child or shared_child()
    used: list[Ticket] = []
    return child.ask(_plain(request, child, used), sink)[1]
