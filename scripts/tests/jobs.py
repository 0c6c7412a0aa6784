"""Starts commands that have several processes, and monitors them while they run."""

import os
import signal
import subprocess
import time
from pathlib import Path

from support import ENVIRONMENT, ProgramTest

# Open MPI 4 reads the first variable, and 5 the second.
MPIRUN = ("env OMPI_MCA_oob_tcp_if_include=lo PMIX_MCA_ptl_base_if_include=lo"
          " mpirun --oversubscribe --bind-to none"
          + " --allow-run-as-root" * (os.geteuid() == 0))


def sizes(count):
    """Returns a value for --sizes with `count` different sizes."""
    return ",".join(f"{n}KiB" for n in range(1, count + 1))


def session_of(leader):
    """Returns the pids of the live processes in the POSIX session whose leader is `leader`."""
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            stat = Path(f"/proc/{pid}/stat").read_text()
            state, _, _, session = stat.rpartition(")")[2].split()[:4]
        except (OSError, ValueError):  # the process has just exited, or is unreadable
            continue
        if int(session) == leader and state != "Z":
            found.append(pid)
    return found


class JobTest(ProgramTest):
    def start(self, words, **streams):
        """Starts a command in a new POSIX session, which is killed when the test ends."""
        process = subprocess.Popen(
            words, cwd=self.folder, env=ENVIRONMENT, text=True, start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams)
        self.addCleanup(lambda: [os.kill(pid, signal.SIGKILL) for pid in session_of(process.pid)])
        return process

    def finish(self, words, **streams):
        """Runs a command to its end, and returns its exit status, stdout and stderr."""
        process = self.start(words, **streams)
        out, err = process.communicate(timeout=300)
        return process.returncode, out, err

    def wait_until(self, condition):
        deadline = time.monotonic() + 300
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def interrupt(self, process, number):
        """Sends a signal, checks that no process or temporary file is left, and returns stderr.

        SIGINT goes to the whole process group, as Ctrl-C does. Other signals go to the leader.
        """
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        err = process.communicate(timeout=300)[1]
        self.assertEqual(process.returncode, -number, err)
        self.wait_until(lambda: not session_of(process.pid))
        self.assertEqual(list(self.folder.glob("**/.collsim-*")), [])
        return err
