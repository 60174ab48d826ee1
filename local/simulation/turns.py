"""Turn patterns: excerpts of real meetings' references, recast for any number of speakers."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from diar.errors import DiarError
from diar.io.rttm import read_references
from diar.turns import Turn

SHORTEST_TURN = 0.15
HANDOVER_SECONDS = 20
HANDOVER_SHARE = 0.4


class Cue(NamedTuple):
    """A turn of the speaker with this index."""

    start: float
    end: float
    speaker: int


def read_patterns(path: Path) -> list[list[Turn]]:
    """The turns of every meeting in an RTTM file or a folder of them."""
    files = sorted(path.glob("*.rttm")) if path.is_dir() else [path]
    meetings = [meeting.turns for file in files for meeting in read_references(file).values()]
    patterns = [turns for turns in meetings if any(end > start for start, end, _ in turns)]
    if not patterns:
        raise DiarError(f"{path}: no RTTM with speaker turns")
    return patterns


def talk_time(cues: Sequence[Cue], speakers: int) -> NDArray[np.float64]:
    who = np.array([cue.speaker for cue in cues], int)
    return np.bincount(who, [cue.end - cue.start for cue in cues], speakers).astype(float)


def excerpt(pattern: Sequence[Turn], seconds: float, rng: Generator) -> list[Cue]:
    """A random stretch of `pattern`, which is repeated if it is too short."""
    span = max(turn.end for turn in pattern)
    repeats = math.ceil(seconds / span)
    offset = rng.uniform(0, repeats * span - seconds)
    names = sorted({turn.speaker for turn in pattern})
    cues = (
        Cue(
            max(start + repeat * span - offset, 0),
            min(end + repeat * span - offset, seconds),
            names.index(name),
        )
        for repeat in range(repeats)
        for start, end, name in sorted(pattern)
    )
    return [cue for cue in cues if cue.end - cue.start >= SHORTEST_TURN]


def hand_over(cues: Sequence[Cue], new: int, seconds: float, rng: Generator) -> list[Cue]:
    """Give speaker `new` the busiest speaker's turns in some stretches of the meeting."""
    busiest = talk_time(cues, new + 1).argmax()
    handed = rng.random(int(seconds // HANDOVER_SECONDS) + 1) < HANDOVER_SHARE
    return [
        cue._replace(speaker=new)
        if cue.speaker == busiest and handed[int(cue.start // HANDOVER_SECONDS)]
        else cue
        for cue in cues
    ]


def draw_cues(
    patterns: Sequence[Sequence[Turn]], seconds: float, speakers: int, rng: Generator
) -> list[Cue]:
    """An excerpt of a random pattern in which exactly `speakers` people speak."""
    for _ in range(100):
        cues = excerpt(patterns[int(rng.integers(len(patterns)))], seconds, rng)
        talk = talk_time(cues, 1)
        kept = [int(who) for who in np.argsort(-talk, kind="stable")[:speakers] if talk[who]]
        cues = [
            cue._replace(speaker=kept.index(cue.speaker)) for cue in cues if cue.speaker in kept
        ]
        present = len(kept)
        for _ in range(10 * speakers):
            if present == speakers:
                return cues
            recast = hand_over(cues, present, seconds, rng)
            if not talk_time(recast, present + 1).all():
                recast = _share_longest_turn(cues, present)
            if recast:
                cues, present = recast, present + 1
    raise DiarError(f"the turn patterns cannot give {speakers} speakers in {seconds:g} s")


def _share_longest_turn(cues: Sequence[Cue], new: int) -> list[Cue]:
    """The cues with the second half of the longest given to `new`; none if it is too short."""
    longest = max(cues, key=lambda cue: cue.end - cue.start, default=Cue(0, 0, 0))
    if longest.end - longest.start < 8 * SHORTEST_TURN:
        return []
    middle = (longest.start + longest.end) / 2
    halves = [longest._replace(end=middle), Cue(middle, longest.end, new)]
    return sorted([cue for cue in cues if cue is not longest] + halves)


def draw_dialogue(seconds: float, speakers: int, rng: Generator) -> list[Cue]:
    """Turns as in an interview or a call: long or short, with few overlaps and unequal shares."""
    typical = np.exp(rng.uniform(np.log(1.5), np.log(9)))
    lengths = typical * np.exp(rng.normal(0, rng.choice([0.1, 0.7]), speakers))
    shares = rng.dirichlet(np.full(speakers, rng.choice([1, 10])))
    spread, pause = rng.uniform(0.3, 1), rng.uniform(0.1, 0.8)
    haste, assent = rng.choice([0, 0.1, 0.3], 2)
    cues, start, who = [], rng.uniform(0, 2), 0

    def other_than(speaker: int) -> int:
        odds = np.where(np.arange(speakers) == speaker, 1e-9, shares + 1e-3)
        return int(rng.choice(speakers, p=odds / odds.sum()))

    while start < seconds - 1:
        end = min(start + 0.3 + lengths[who] * rng.lognormal(0, spread), seconds)
        cues.append(Cue(start, end, who))
        if speakers > 1 and end - start > 3 and rng.random() < assent:
            aside = rng.uniform(start + 0.5, end - 1.5)
            cues.append(Cue(aside, aside + rng.uniform(0.25, 0.8), other_than(who)))
        following = who if rng.random() < 0.2 else other_than(who)
        gap = pause * rng.lognormal(0, 0.6)
        if following == who:
            gap += 0.5
        elif rng.random() < haste:
            gap = -rng.uniform(0, min(0.6, (end - start) / 2))
        start, who = end + gap, following
    return cues
