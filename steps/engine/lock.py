#!/usr/bin/env python3
"""What lock.sh cannot do portably in the shell.

Usage: lock.py create FILE CORPUS      make the lock file, unless it would lie in the corpus
       lock.py take FILE <&DESCRIPTOR  lock the shell's descriptor of that file

The lock is the kernel's, on a descriptor that the shell's children inherit, so it ends with the
last of them however they die.
"""

import fcntl
import os
import sys
import time
from pathlib import Path

from diar.command.options import is_running, run
from diar.errors import DiarError

PATIENCE = 30  # seconds for the jobs of a killed run to notice and leave


def create(file: Path, corpus: str) -> None:
    out = file.parent
    if corpus and not Path(corpus).exists():
        raise DiarError(f"--corpus {corpus}: no such folder")
    if corpus and out.resolve().is_relative_to(Path(corpus).resolve()):
        raise DiarError(f"--out {out} lies in the corpus, which is never written to")
    try:
        out.mkdir(parents=True, exist_ok=True)
        file.open("ab").close()
    except OSError as error:
        raise DiarError(f"{out}: cannot write: {error.strerror}") from error


def take(file: Path) -> None:
    descriptor, deadline = sys.stdin.fileno(), time.time() + PATIENCE
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            host, _, pid = os.pread(descriptor, 300, 0).decode().rpartition(":")
            was_killed = host == os.uname().nodename and not is_running(int(pid))
            if not was_killed or time.time() > deadline:
                raise DiarError(
                    f"{file.parent} is in use by another run (process {pid} on {host})"
                ) from None
            time.sleep(0.1)
    os.ftruncate(descriptor, 0)
    os.write(descriptor, os.environ["DIAR_RUN"].encode())


def main() -> None:
    action, file, *rest = sys.argv[1:]
    if action == "create":
        create(Path(file), *rest)
    else:
        take(Path(file))


if __name__ == "__main__":
    run(main)
