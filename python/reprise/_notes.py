"""Reports the notes that the command line would print."""

import sys
import warnings
from collections.abc import Iterable

from reprise import _native


def warn_of_notes(notes: Iterable[str]) -> None:
    """Issues a `RepriseWarning` for each of `notes`, at the innermost caller outside reprise."""
    for note in notes:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") in ("reprise", "sklearn"):
            frame, level = frame.f_back, level + 1
        warnings.warn(note, _native.RepriseWarning, stacklevel=level)
