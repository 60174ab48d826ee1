"""One named system as `diarize` runs it: its function's arguments, and every option it heeds."""

from collections.abc import Iterable
from inspect import signature
from pkgutil import resolve_name
from typing import Any

from diar.errors import DiarError
from diar.pipeline.names import PAPERS_SADS, parse_name
from diar.registry import (
    BEAMFORM,
    NOT_FOR_SADS,
    SADS,
    SYSTEMS,
    WIENER,
    require_known,
    window_ms,
    with_needs,
)
from diar.settings import Overrides, Setting, overrides_of, settings_in

DELAY_STREAM = ("delay_gaussians", "delay_weight", "adapt_weights")
ONLY_WITH_TRAINER = {
    "em": ("gaussians", "newest_gaussians", "gaussian_seconds"),
    "map": ("prior_share",),
}


def _is_delays(name: str) -> bool:
    return name.startswith("delays-")


class Variant:
    def __init__(self, system: str) -> None:
        self.name = name = parse_name(system)
        require_known("system", name.family, SYSTEMS)
        self.method = SYSTEMS[name.family]
        if name.sad:
            require_known("SAD", name.sad, SADS)
        if name.window:
            window_ms(name.window)
        # The papers' chains name their own detector only when the name has no variant at all.
        lacks_sad = name.family in PAPERS_SADS and system != name.family and not name.sad
        if name.tag or name.weight is not None or lacks_sad:
            raise self._no_such_variant()

    def arguments(self) -> dict[str, Any]:
        """What the system's function is given beside the meeting."""
        name = self.name
        words = {"sad": name.sad, "window": name.window, "trainer": name.trainer}
        given = {
            key: each for key, each in (words | {"resegment": name.resegmented}).items() if each
        }
        try:
            signature(resolve_name(self.method.function)).bind(None, **given)
        except TypeError:
            raise self._no_such_variant() from None
        return given

    def settings(self) -> dict[str, Setting]:
        """The system's, then its detectors' and its front end's, named as in the recipe's steps.

        Where one of the latter has a name that is taken, it gets the prefix of its stage.
        """
        sad = self.name.sad or PAPERS_SADS.get(self.name.family)
        needs = with_needs([self.name.family, *([f"sad-{sad}"] if sad else [])])
        detectors = settings_in(SADS[key].settings for key in SADS if f"sad-{key}" in needs)
        front_end = [BEAMFORM] * ("beam-raw" in needs or any(map(_is_delays, needs)))
        front_end += [BEAMFORM | WIENER] * ("beam-filtered" in needs)
        found = settings_in([self.method.settings])
        for stage, settings in (("sad", detectors), ("beamform", settings_in(front_end))):
            for key, each in settings.items():
                if each not in found.values() and each.name not in NOT_FOR_SADS:
                    found[f"{stage}_{key}" if key in found else key] = each
        return found

    def overrides(self, given: Iterable[tuple[Setting, Any]]) -> Overrides:
        """Refuses settings for a part of the system that this variant leaves out."""
        overrides = overrides_of(given)
        for owner, names, reason in self._unused(overrides):
            for name in overrides.get(owner, ()):
                if names is None or name in names:
                    raise DiarError(f"{name} would be ignored: {self.name} {reason}")
        return overrides

    def _unused(self, overrides: Overrides) -> Iterable[tuple[str, Iterable[str] | None, str]]:
        """A settings class, which of its fields (None is all), and why."""
        name = self.name
        if name.family == "ahc" and name.sad and not name.window:
            yield "AhcSettings", DELAY_STREAM, "uses no delays"
        if name.family != "ehmm":
            return
        trainer = name.trainer or overrides.get("EhmmSettings", {}).get("trainer", "em")
        for other, names in ONLY_WITH_TRAINER.items():
            if other != trainer:
                yield "EhmmSettings", names, f"trains by {trainer.upper()}"
        if name.sad and not name.resegmented:
            yield "ResegmentationSettings", None, "does not resegment"
            if trainer == "em":
                yield "GmmSettings", ("background",), "has no background model"

    def _no_such_variant(self) -> DiarError:
        name = self.name
        return DiarError(f"unknown system {str(name)!r}: {name.family} has no such variant")
