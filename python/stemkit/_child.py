"""The one stemkit process that does this Python process's work. src/apps/bridge/bridge.ts is its side."""

import atexit
import contextlib
import io
import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
import weakref
from typing import Any

import numpy as np

from ._command import find_command
from ._errors import StemkitError, warn
from ._progress import ProgressBar
from ._scratch import CAN_SHARE, SharedMemory, scratch_root

MARK = b"\x1e"
PIPE_BYTES = 2**20
# Below this, setting up shared memory costs more than it saves.
LEAST_SHARED_BYTES = 64 * 2**20
# How long cancelled work may take to clear away what it began.
CLEARING_SECONDS = 5
# Windows hears Ctrl-C only between waits.
WAIT_SECONDS = 0.2


class Sink:
    """Takes the bytes of an answer: into `array`, or else as a list of `parts`."""

    def __init__(self, array: np.ndarray | None = None) -> None:
        self._rest = None if array is None else array.reshape(-1).view(np.uint8)
        self.parts: list[np.ndarray] = []
        is_large = array is not None and array.nbytes >= LEAST_SHARED_BYTES
        self.slots = [SharedMemory(), SharedMemory()] if CAN_SHARE and is_large else []

    def place_for(self, length: int) -> np.ndarray:
        if self._rest is None:
            self.parts.append(np.empty(length, np.uint8))
            return self.parts[-1]
        place, self._rest = self._rest[:length], self._rest[length:]
        return place


class Child:
    """Threads of its own use the pipes, so that any thread may ask, and Ctrl-C never cuts a message in half."""

    def __init__(self, *, is_for_one_call: bool = False) -> None:
        command = find_command()
        # A checkout's command is a script, and the Bun that runs it lies beside it.
        search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), os.path.dirname(command[0])])
        self.is_for_one_call = is_for_one_call
        self.named = os.environ.get("STEMKIT_COMMAND")
        self.process = subprocess.Popen(
            [*command, "bridge", "--unbundled" if is_for_one_call else str(scratch_root())],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "PATH": search_path},
            # Ctrl-C is for Python, which cancels the call and keeps the process.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._pipes: list[Any] = [self.process.stdin, self.process.stdout]
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):
                fcntl.fcntl(self._pipes[1], fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        self.ended = False
        self._numbers = itertools.count(1)
        self._waiting: dict[int, tuple[queue.SimpleQueue[dict[str, Any]], Sink]] = {}
        self._outbox: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        _children.add(self)
        for work in (self._write, self._read):
            threading.Thread(target=work, name="stemkit", daemon=True).start()

    def _write(self) -> None:
        with contextlib.suppress(OSError), io.BufferedWriter(self._pipes[0]) as pipe:
            while line := self._outbox.get():
                pipe.write(f"{line}\n".encode())
                pipe.flush()

    def _read(self) -> None:
        try:
            with io.BufferedReader(self._pipes[1]) as pipe:
                for line in pipe:
                    printed, _, text = line.partition(MARK)
                    if printed and sys.stderr:
                        sys.stderr.write(printed.decode(errors="replace"))
                    if text.endswith(b"\n"):
                        self._receive(json.loads(text), pipe)
        finally:
            self.kill()
            self._outbox.put(None)
            how = f"the stemkit process ended with status {self.process.returncode}"
            error = {"code": "backend-unavailable", "message": f"{how}. The next call starts another."}
            for inbox, _ in list(self._waiting.values()):
                inbox.put({"error": error})

    def _receive(self, message: dict[str, Any], pipe: io.BufferedReader) -> None:
        inbox, sink = self._waiting[message["id"]]
        if "slot" in message:
            sink.place_for(message["bytes"])[:] = sink.slots[message["slot"]].contents[: message["bytes"]]
            self._outbox.put('{"taken": true}')
        elif "bytes" in message:
            pipe.readinto(sink.place_for(message["bytes"]).data)
        else:
            if "progress" not in message:
                del self._waiting[message["id"]]
            inbox.put(message)

    def ask(self, request: dict[str, Any], sink: Sink | None = None) -> tuple[int, Any]:
        """The answer, after the number under which the child holds whatever it made."""
        number = next(self._numbers)
        sink = sink or Sink()
        line = json.dumps({**request, "id": number, "slots": [slot.path for slot in sink.slots] or None})
        inbox: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._waiting[number] = inbox, sink
        if self.ended:
            raise StemkitError("backend-unavailable", "the stemkit process has ended. The next call starts another.")
        bar = ProgressBar()
        try:
            self._outbox.put(line)
            while "progress" in (message := _next_in(inbox)):
                bar.show(**message["progress"])
        except BaseException:
            self._cancel(number)
            raise
        finally:
            bar.clear()
        for warning in message.get("warnings", []):
            warn(warning)
        if error := message.get("error"):
            raise StemkitError(**error) if "code" in error else RuntimeError(error["message"])
        return number, message.get("value")

    def _cancel(self, number: int) -> None:
        """Work that does not stop is killed, unless it is another thread's. A second Ctrl-C does not wait."""
        self.release(number)
        deadline = time.monotonic() + CLEARING_SECONDS
        try:
            while number in self._waiting and not self.ended and time.monotonic() < deadline:
                time.sleep(0.005)
        finally:
            if list(self._waiting) == [number]:
                self.kill()

    def release(self, number: int) -> None:
        """It takes no lock, so the garbage collector may call it."""
        self._outbox.put(json.dumps({"release": number}))

    def is_alive(self) -> bool:
        return not self.ended and self.process.poll() is None

    def kill(self) -> None:
        self.ended = True
        if sys.platform == "win32":
            self.process.kill()
        elif self.process.poll() is None:
            # Under Node, the command is itself the parent of the runtime.
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def close(self) -> None:
        self._outbox.put(None)
        try:
            self.process.wait(CLEARING_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()

    def disown(self) -> None:
        """In a fork. While that holds the pipes, the child cannot see its own Python end."""
        _children.discard(self)
        self.process.returncode = 0
        for pipe in self._pipes:
            pipe.close()


def _next_in(inbox: queue.SimpleQueue[dict[str, Any]]) -> dict[str, Any]:
    while True:
        with contextlib.suppress(queue.Empty):
            return inbox.get(timeout=WAIT_SECONDS)


_children: weakref.WeakSet[Child] = weakref.WeakSet()
_shared: Child | None = None
_starting = threading.Lock()


def shared_child() -> Child:
    """It is started on first use, and again if it has ended or STEMKIT_COMMAND has changed."""
    global _shared
    with _starting:
        if not (_shared and _shared.is_alive() and _shared.named == os.environ.get("STEMKIT_COMMAND")):
            former, _shared = _shared, Child()
            if former:
                former.kill()
        return _shared


def own_child() -> contextlib.closing[Child]:
    """For one call that imports a user's modules, which a process reads only once."""
    with _starting:
        return contextlib.closing(Child(is_for_one_call=True))


def _after_fork() -> None:
    global _shared
    _shared = None
    for child in list(_children):
        child.disown()
    _starting.release()


@atexit.register
def _close_all() -> None:
    for child in list(_children):
        child.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_after_fork)
