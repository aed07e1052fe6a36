"""The passproof command."""

import os
import signal
import sys
from pathlib import Path

from ._program import PROGRAM, environment


def _become(program: Path) -> None:
    # Python ignores it, which the program would inherit.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(program, [program.name, *sys.argv[1:]], environment())


def main() -> None:
    _become(PROGRAM)


def _recheck() -> None:
    _become(PROGRAM.with_name("passproof-recheck"))


if __name__ == "__main__":
    main()
