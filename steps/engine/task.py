"""The unit of work and of resuming: one output of one recording."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from diar.io.recordings import Recording
from diar.turns import ANY_NUMBER, Region, SpeakerLimits
from steps.engine.outputs import parts
from steps.engine.stamps import Stamp, fingerprint, size_and_time

if TYPE_CHECKING:
    from steps.engine.stored_meeting import StoredMeeting


@dataclass(frozen=True)
class Task:
    output: str
    """The folder's name."""
    recording: Recording
    make: Callable[["StoredMeeting"], Any]
    needs: Sequence[str]
    """The output folders that it reads, and `microphones` for the audio itself."""
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    limits: SpeakerLimits = ANY_NUMBER
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Anything else that the result depends on."""

    @property
    def folders(self) -> list[str]:
        return [name for name in self.needs if name != "microphones"]

    @property
    def cost(self) -> float:
        """Roughly in proportion to its time, for balancing jobs."""
        microphones = len(self.recording.channels) if "microphones" in self.needs else 1
        return self.recording.seconds * microphones

    def origin(self, exp: Path, regions: Sequence[Region] | None) -> Stamp:
        """What the output would be made from now, as its stamp would record it."""
        key = self.recording.id
        origin: Stamp = {
            "needs": {name: size_and_time(parts(exp / name, key)[0]) for name in self.folders},
            "uem": regions,
            "speakers": [self.limits.minimum, self.limits.maximum],
            "options": self.overrides,
            "settings": self.settings,
        }
        if "microphones" in self.needs:
            origin["audio"] = [repr(self.recording), fingerprint(self.recording.files)]
        return json.loads(json.dumps(origin, default=str))

    def written(self, exp: Path) -> list[list[int] | None]:
        return [size_and_time(path) for path in parts(exp / self.output, self.recording.id)]
