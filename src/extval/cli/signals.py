"""Stopping cleanly on Ctrl-C, a closed terminal or a batch system's request."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from extval.atomic import discard_drafts

# Windows has no SIGHUP, and only Windows has SIGBREAK.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Unwind, so that no patient's row stays in a draft, and then end by the same signal, as shells expect.

    Ending so also skips Python's own shutdown, which aborts if a library's threads are still at work.
    """
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt
        end()  # Asked again, it no longer waits for running tasks.

    def end() -> None:
        discard_drafts()
        signal.signal(received[0], signal.SIG_DFL)
        signal.raise_signal(received[0])

    for number in (getattr(signal, name) for name in _NAMES if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, interrupt)
    try:
        yield
    finally:
        if received:
            end()
