"""The `extval` program: the command line, in a process set up for one job."""

import ctypes
import gc
import os
import sys

from extval.cli import main
from extval.cli.console import abandon_output, print_any_character
from extval.cli.signals import stopping_on_signals

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8


def run_program() -> None:
    # Our own threads use the cores; a second set inside the linear algebra library would only fight them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many lasting objects. Searching them for garbage, then and on exit, slows a small run by a fifth.
    gc.set_threshold(200_000, 10, 10)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # Reuse freed arrays. By default glibc hands them back, and the system then clears each page again.
        for setting, value in ((M_MMAP_MAX, 0), (M_ARENA_MAX, 1), (M_TRIM_THRESHOLD, 2**31 - 1)):
            mallopt(setting, value)
    print_any_character()
    try:
        with stopping_on_signals():
            main(prog_name="extval")
    except OSError as error:
        # Files are read and written by code that explains its own failures, so this is usually the output.
        place = f"use '{error.filename}'" if error.filename else "write the output"
        abandon_output()
        print(
            f"Error: could not {place}: {error.strerror or error}. Check the free space and your permission.",
            file=sys.stderr,
        )
        sys.exit(2)
    finally:
        gc.freeze()


if __name__ == "__main__":
    run_program()
