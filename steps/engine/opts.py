"""The strings of options that run.sh hands on as the user typed them, such as --ahc-opts.

`--opts STRING` stands for the string's words. `--shared-opts STRING` is another step's string, and
stands for those of its options that apply to this step too.
"""

import shlex
import sys
from collections.abc import Mapping

from diar.command.options import Parser
from diar.errors import DiarError


def expand_opts(shared: Mapping[str, str] | None = None) -> None:
    """Rewrite the command line. `shared` maps the other step's option names to this step's."""
    words, expanded = iter(sys.argv), []
    for word in words:
        if word == "--opts":
            expanded += _split(next(words, ""))
        elif word == "--shared-opts":
            expanded += _picked(_split(next(words, "")), shared or {})
        else:
            expanded.append(word)
    sys.argv[:] = expanded


def _split(text: str) -> list[str]:
    """Quotes group words, and nothing is expanded or run."""
    try:
        return shlex.split(text)
    except ValueError:
        raise DiarError(f"a quote is not closed in: {text}") from None


def _picked(words: list[str], names: Mapping[str, str]) -> list[str]:
    parser = Parser(None, add_help=False)
    for theirs, ours in names.items():
        parser.add_argument(f"--{theirs}", dest=ours)
    given = vars(parser.parse_known_args(words)[0])
    return [f"--{name}={value}" for name, value in given.items() if value is not None]
