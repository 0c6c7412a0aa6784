#!/usr/bin/env python3
"""Draws a collsim report as PNG, SVG, PDF or HTML. See docs/plots.md."""

import importlib.util
import os
import signal
import sys
from pathlib import Path

SYSTEM_PYTHON = "/usr/bin/python3"


class Interrupted(BaseException):
    """Unwinds the stack on a signal, to remove the temporary file and to kill Graphviz.

    Its argument is the signal's number.
    """


def raise_interrupted(number: int, _: object) -> None:
    raise Interrupted(number)


def main() -> int:
    if importlib.util.find_spec("matplotlib") is None:
        # A Python from pyenv, conda or a virtual environment does not see Debian's packages.
        if sys.executable != SYSTEM_PYTHON and os.access(SYSTEM_PYTHON, os.X_OK):
            os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, __file__, *sys.argv[1:]])
        print("collsim-plot: matplotlib is missing; install python3-matplotlib", file=sys.stderr)
        return 1
    # collsim_plot is beside this file in a checkout, and under share/collsim once installed.
    here = Path(__file__).resolve().parent
    sys.path[:0] = [str(here), str(here.parent / "share" / "collsim")]
    sys.dont_write_bytecode = True  # dpkg would not remove a __pycache__ under /usr/share
    from collsim_plot.program import run

    return run(sys.argv[1:])


if __name__ == "__main__":
    try:
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(signal_number) != signal.SIG_IGN:
                signal.signal(signal_number, raise_interrupted)
        sys.exit(main())
    except Interrupted as interrupted:
        signal.signal(interrupted.args[0], signal.SIG_DFL)
        signal.raise_signal(interrupted.args[0])
