#!/usr/bin/env python3
"""Draws a collsim report as PNG, SVG, PDF or HTML. See docs/plots.md."""

import importlib.util
import os
import signal
import sys
from pathlib import Path

SYSTEM_PYTHON = "/usr/bin/python3"


class Interrupted(BaseException):
    """Unwinds, so that a draft is removed and Graphviz is ended. It holds the signal."""


def interrupt(number: int, _: object) -> None:
    raise Interrupted(number)


def main() -> int:
    if importlib.util.find_spec("matplotlib") is None:
        # A Python from pyenv, conda or a virtual environment does not see Debian's packages.
        if sys.executable != SYSTEM_PYTHON and os.access(SYSTEM_PYTHON, os.X_OK):
            os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, __file__, *sys.argv[1:]])
        print("collsim-plot: matplotlib is missing; install python3-matplotlib", file=sys.stderr)
        return 1
    # The modules lie beside this file or, once it is installed, under share/.
    here = Path(__file__).resolve().parent
    sys.path[:0] = [str(here), str(here.parent / "share" / "collsim")]
    sys.dont_write_bytecode = True  # dpkg could not remove what root left under /usr/share
    from collsim_plot.program import run

    return run(sys.argv[1:])


if __name__ == "__main__":
    try:
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(ending) != signal.SIG_IGN:
                signal.signal(ending, interrupt)
        sys.exit(main())
    except Interrupted as interrupted:
        signal.signal(interrupted.args[0], signal.SIG_DFL)
        signal.raise_signal(interrupted.args[0])
