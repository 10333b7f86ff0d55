import sys
import warnings
from pathlib import Path


class StemkitError(Exception):
    """An expected failure. `code` is for programs, such as "not-found"; the message is for people."""

    def __init__(self, code: str, message: str, file: str | None = None) -> None:
        super().__init__(code, message, file)
        self.code = code
        self.message = message
        self.file = file

    def __str__(self) -> str:
        return self.message


class StemkitWarning(UserWarning):
    """A doubt about the data or the result."""


def warn(message: str) -> None:
    """Blames the first caller outside this package."""
    level = 1
    while Path(sys._getframe(level - 1).f_code.co_filename).parent == Path(__file__).parent:
        level += 1
    warnings.warn(message, StemkitWarning, stacklevel=level)
