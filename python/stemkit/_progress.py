"""A bar for work that lasts, in a terminal or a notebook."""

import html
import shutil
import sys
import threading
from typing import Any

BAR_WIDTH = 24


def _in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


class ProgressBar:
    """It leaves nothing behind. Only the main thread draws, so that a pool's bars do not overwrite each other."""

    def __init__(self) -> None:
        self._display: Any = None
        self._width = 0

    def show(self, stage: str, fraction: float, note: str = "") -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        said = f"{int(100 * fraction)}%{note and ', '}{note}"
        if _in_notebook():
            self._show_html(f'{html.escape(stage)} <progress value="{fraction:.3f}"></progress> {html.escape(said)}')
        elif sys.stderr and sys.stderr.isatty():
            bar = ("█" * round(BAR_WIDTH * fraction)).ljust(BAR_WIDTH, "░")
            self._show_line(f"{stage} {bar} {said}"[: shutil.get_terminal_size().columns - 1])

    def _show_html(self, markup: str) -> None:
        from IPython.display import display

        contents = {"text/html": markup, "text/plain": ""}
        if self._display:
            self._display.update(contents, raw=True)
        else:
            self._display = display(contents, raw=True, display_id=True)

    def _show_line(self, line: str) -> None:
        print(f"\r{line.ljust(self._width)}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)

    def clear(self) -> None:
        if self._display:
            self._show_html("")
        if self._width:
            self._show_line("")
