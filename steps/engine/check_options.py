#!/usr/bin/env python3
"""Parse several steps' command lines in one process, so that a typo costs no computing.

Usage: check_options.py [COUNT SCRIPT ARGUMENT...]...      (COUNT is the words in each command)

Every script that run.sh names as a step has a function `parse`.
"""

import sys
from runpy import run_path

from diar.command.options import run


def main() -> None:
    words = sys.argv[1:]
    while words:
        end = 1 + int(words[0])
        sys.argv, words = words[1:end], words[end:]
        run_path(sys.argv[0])["parse"]()


if __name__ == "__main__":
    run(main)
