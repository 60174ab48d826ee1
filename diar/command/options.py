"""Command lines as Kaldi's users expect them, and failures as one line."""

import argparse
import logging
import math
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from pkgutil import resolve_name
from types import NoneType
from typing import Any, NoReturn, TypeVar, get_args, get_type_hints

from diar.errors import DiarError

Settings = TypeVar("Settings")


def boolean(text: str) -> bool:
    if text not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"expected true or false, not {text!r}")
    return text == "true"


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


class Parser(argparse.ArgumentParser):
    """`--name value`, where dashes equal underscores and booleans are `true` or `false`."""

    def __init__(self, description: str | None, add_help: bool = True) -> None:
        super().__init__(
            description=description,
            add_help=add_help,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        self.register("type", bool, boolean)
        self.register("type", float, number)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")

    def add_option(self, name: str, default: Any, help: str, **details: Any) -> None:
        """Add `--name`. Its type is that of the default, unless `type` is given."""
        details.setdefault("type", str if default is None else type(default))
        if details["type"] is bool:
            details["metavar"] = "true|false"
        if default not in (None, "", []):
            help += f" (default: {str(default).lower() if isinstance(default, bool) else default})"
        flag = "--" + name.replace("_", "-")
        self.add_argument(flag, default=default, help=help.replace("%", "%%"), **details)

    def add_settings(self, settings: Any, prefix: str = "", skip: Sequence[str] = ()) -> None:
        """Add an option for each field of a settings dataclass that `option()` declared."""
        hints = get_type_hints(settings)
        for field in fields(settings):
            if "help" in field.metadata and field.name not in skip:
                kinds = [kind for kind in get_args(hints[field.name]) if kind is not NoneType]
                self.add_option(
                    prefix + field.name,
                    field.default,
                    field.metadata["help"],
                    type=kinds[0] if kinds else hints[field.name],
                    choices=field.metadata["choices"],
                )

    def parse_with_settings(
        self, groups: Iterable[Mapping[str, str]], skip: Sequence[str] = (), always: bool = False
    ) -> tuple[argparse.Namespace, dict[str, dict[str, Any]]]:
        """Parse, and give the changed fields of each settings class that the groups name.

        Those classes come with NumPy and numba, so they load only if an option calls for them.
        """
        words = (_with_dashes(word).partition("=")[0] for word in sys.argv[1:])
        unknown = {word for word in words if word[:2] == "--"} - self._option_string_actions.keys()
        named = {pair for group in groups for pair in named_classes(group) if always or unknown}
        classes = [(prefix, resolve_name(name)) for prefix, name in sorted(named)]
        for prefix, kind in classes:
            self.add_settings(kind, prefix, skip)
        args, changed = self.parse_args(), {}
        for prefix, kind in classes:
            chosen, default = vars(settings_from(args, kind, prefix)), vars(kind())
            changed[kind.__name__] = {
                name: value for name, value in chosen.items() if value != default[name]
            }
        return args, changed

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words = sys.argv[1:] if args is None else args
        return super().parse_known_args(list(map(_with_dashes, words)), namespace)


def _with_dashes(word: str) -> str:
    return re.sub(r"^--[\w-]+(?==|$)", lambda name: name[0].replace("_", "-"), word)


def named_classes(group: Mapping[str, str]) -> list[tuple[str, str]]:
    """(prefix, "module:Class") pairs from {prefix: "module:Class module:Class"}."""
    return [(prefix, name) for prefix, names in group.items() for name in names.split()]


def settings_from(args: argparse.Namespace, settings: type[Settings], prefix: str = "") -> Settings:
    """The settings that the options of `Parser.add_settings` describe."""
    given = vars(args)
    names = [field.name for field in fields(settings)]  # type: ignore[arg-type]
    return settings(**{name: given[prefix + name] for name in names if prefix + name in given})


def describe(error: BaseException) -> str:
    """One line for an error that users are meant to see."""
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines()) or type(error).__name__


def run(main: Callable[[], int | None]) -> NoReturn:
    """Run a command: notes and warnings go to standard error, and bad input has no traceback."""
    logging.basicConfig(format=f"{_program()}: %(levelname)s: %(message)s")
    for level in (logging.INFO, logging.WARNING, logging.ERROR):
        logging.addLevelName(level, logging.getLevelName(level).lower())
    for package in ("diar", "steps", "local", "__main__"):
        logging.getLogger(package).setLevel(logging.INFO)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that clean-up runs
    _end_with_recipe()
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, `head` for one, has seen enough
        os._exit(128 + signal.SIGPIPE)
    except (DiarError, OSError, MemoryError) as error:
        sys.exit(f"{_program()}: error: {describe(error)}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    sys.exit(status)


def _program() -> str:
    return Path(sys.argv[0]).name


def _end_with_recipe() -> None:
    """Stop if the run.sh that started this process is killed, and so free its output folder."""
    host, _, pid = os.environ.get("DIAR_RUN", "").rpartition(":")

    def watch() -> None:
        while is_running(int(pid)):
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    if host == os.uname().nodename and is_running(int(pid)):
        threading.Thread(target=watch, daemon=True).start()


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
