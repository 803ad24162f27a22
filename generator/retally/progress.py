"""One line on a terminal that says what long work is doing. Pipes and logs get nothing."""

import sys
from collections.abc import Iterator, Sequence
from time import monotonic
from typing import TypeVar

Item = TypeVar("Item")
_QUIET_SECONDS = 0.2


def status(text: str) -> None:
    """Replace the progress line. An empty text clears it."""
    if sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{text}")
        sys.stderr.flush()


def counting(items: Sequence[Item], doing: str) -> Iterator[Item]:
    shown = monotonic()
    for done, item in enumerate(items):
        if monotonic() - shown > _QUIET_SECONDS:
            status(f"{doing}: {done:,} of {len(items):,}")
            shown = monotonic()
        yield item
