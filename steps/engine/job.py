"""One job: does its share of a step's tasks and records in each stamp how that went."""

import logging
import time
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from diar.command.options import describe
from diar.errors import DiarError, ModelError
from diar.frontend.blocks import use_threads
from diar.turns import Region
from steps.engine.stamps import Stamp, made, stamp_path, write_stamp
from steps.engine.stored_meeting import StoredMeeting
from steps.engine.task import Task

log = logging.getLogger(__name__)


class Notes(logging.Handler):
    """Keeps what the library logs, so that it can be shown beside the output it concerns."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(f"{record.levelname}: {record.getMessage()}")


def run_tasks(
    tasks: Sequence[Task], exp: Path, uem: Mapping[str, list[Region]], threads: int
) -> None:
    use_threads(threads)
    hopeless: dict[str, Stamp] = {}
    for recording, own in groupby(tasks, lambda task: task.recording):
        regions = uem.get(recording.id)
        meeting = StoredMeeting(recording, regions, exp)  # shared, so features load once
        for task in own:
            log.info("%s: %s", recording.id, task.output)
            folder, stamp = exp / task.output, {"origin": task.origin(exp, regions)}
            # If the process dies, this stamp stays and tells which task was to blame.
            write_stamp(folder, recording.id, {"state": "started", **stamp})
            try:
                stamp |= hopeless.get(task.output) or _attempt(task, meeting, stamp["origin"])
            except ModelError as error:
                log.error("%s", error)
                hopeless[task.output] = {"state": "failed", "cause": describe(error)}
                stamp |= hopeless[task.output]
            except KeyboardInterrupt:
                stamp_path(folder, recording.id).unlink()
                raise
            write_stamp(folder, recording.id, stamp)


def _attempt(task: Task, meeting: StoredMeeting, origin: Stamp) -> Stamp:
    meeting.stored, meeting.overrides, meeting.limits = task.folders, task.overrides, task.limits
    notes, started = Notes(), time.process_time()
    logging.getLogger("diar").addHandler(notes)
    try:
        if cause := task.inherited_failure(meeting.exp):
            return {"state": "failed", "cause": cause, "inherited": True}
        meeting.save(task.output, task.make(meeting))
    except ModelError:
        raise
    except (DiarError, OSError, MemoryError) as error:
        log.error("%s", describe(error))
        return {"state": "failed", "cause": describe(error)}
    except Exception as error:  # a fault in the code must not cost the other recordings either
        log.exception("unexpected failure")
        return {"state": "failed", "cause": f"{type(error).__name__}: {describe(error)}"}
    finally:
        logging.getLogger("diar").removeHandler(notes)
    return {
        "state": "done",
        **made(origin, task.written(meeting.exp)),
        "cpu_seconds": round(time.process_time() - started, 3),
        "notes": notes.lines,
    }
