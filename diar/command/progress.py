"""A bar on the terminal for one recording's stages."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

QUIET_SECONDS = 1.0


@contextmanager
def shown_progress(title: str, stages: Sequence[str]) -> Iterator[Callable[[str], None]]:
    """Give a function to call as each stage begins. Short work and logs get no bar."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda stage: None
        return
    from tqdm import tqdm

    layout = "{desc}: |{bar}| {n}/{total} [{elapsed}{postfix}]"
    details = {"leave": False, "delay": QUIET_SECONDS, "miniters": 0, "bar_format": layout}
    with tqdm(desc=title, total=len(stages), **details) as bar:
        finished = threading.Event()

        def begin(stage: str) -> None:
            bar.n = stages.index(stage)
            bar.set_postfix_str(stage, refresh=False)

        def keep_time() -> None:
            while not finished.wait(0.5):
                bar.update(0)

        clock = threading.Thread(target=keep_time, daemon=True)
        clock.start()
        try:
            yield begin
        finally:
            finished.set()
            clock.join()
