#!/usr/bin/env python3
"""Lock an output folder, then become the given command.

Usage: with_lock.py CORPUS OUT COMMAND...      (CORPUS may be empty)

The lock is the kernel's, on a descriptor that the command and its children inherit, so it ends with
the last of them however they die.
"""

import fcntl
import os
import signal
import sys
import time
from pathlib import Path

from diar.command.options import is_running, run
from diar.errors import DiarError

LOCK = ".diar-lock"
PATIENCE = 30  # seconds for the jobs of a killed run to notice and leave


def require_apart(corpus: Path, out: Path) -> None:
    if not corpus.exists():
        raise DiarError(f"--corpus {corpus}: no such folder")
    if out.resolve().is_relative_to(corpus.resolve()):
        raise DiarError(f"--out {out} lies in the corpus, which is never written to")


def lock(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(out / LOCK, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise DiarError(f"{out}: cannot write: {error.strerror}") from error
    deadline = time.time() + PATIENCE
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            host, _, pid = os.pread(descriptor, 300, 0).decode().rpartition(":")
            was_killed = host == os.uname().nodename and not is_running(int(pid))
            if not was_killed or time.time() > deadline:
                raise DiarError(
                    f"{out} is in use by another run (process {pid} on {host})"
                ) from None
            time.sleep(0.1)
    os.environ["DIAR_RUN"] = holder = f"{os.uname().nodename}:{os.getpid()}"
    os.ftruncate(descriptor, 0)
    os.write(descriptor, holder.encode())
    os.set_inheritable(descriptor, True)


def main() -> None:
    corpus, out, *command = sys.argv[1:]
    if corpus:
        require_apart(Path(corpus), Path(out))
    lock(Path(out))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    run(main)
