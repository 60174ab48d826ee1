"""One-microphone scenes as untidy as real recordings, for training the GMM detectors.

Nothing in them may be taken for granted: there may be no speech or no silence, one voice may be far
below another, and the loudest sound need not be a voice.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from diar.audio import SAMPLE_RATE, Floats
from diar.frames import Mask, frame_count, regions_to_mask
from diar.turns import Region
from local.simulation import channels
from local.simulation.bustle import bustle, log_uniform, steady_noise
from local.simulation.channels import at_level, decibels, excerpt

CLOSE_SHARE = 0.4  # heard by headsets or telephones: dry, and far above the steady noise
MEASURED_SHARE = 0.2
AUDIBLE_DECIBELS = 8  # a voice buried in the noise would teach that noise is speech


class Scene(NamedTuple):
    audio: Floats
    phrases: Mask
    turns: Mask
    """The phrases and the hesitations between them, which transcribers count as speech."""


def draw_everyday_scene(
    tapes: Sequence[Floats],
    noises: Sequence[Floats],
    responses: Sequence[Floats],
    rng: Generator,
    seconds: float = 30,
) -> Scene:
    """A speaker per tape, which has unit power. `responses` are of measured rooms, or none."""
    samples, close = int(seconds * SAMPLE_RATE), rng.random() < CLOSE_SHARE
    room = _draw_response(close, responses, rng)
    turns = _draw_turns(seconds, rng)
    below = rng.uniform(22, 50) if close else rng.uniform(AUDIBLE_DECIBELS, 35)
    spread = rng.uniform(0, min(18, below - AUDIBLE_DECIBELS))
    mix = _talk(turns, tapes, spread, samples, rng)
    if rng.random() < 0.85:
        mix += bustle(samples, noises, rng) * decibels(rng.uniform(-22, 5))
    mix = signal.oaconvolve(mix, room)[:samples]
    mix += steady_noise(samples, noises, rng) * decibels(-below)
    mix = channels.equalised(mix, rng.uniform(0, 4), rng)
    channel = rng.random()
    if channel < 0.1:
        mix = channels.telephone(mix, rng)
    elif channel < 0.14:
        mix = channels.mp3(mix, rng)
    frames = frame_count(samples)
    return Scene(
        (mix / (2 * np.abs(mix).max())).astype(np.float32),
        regions_to_mask([phrase for turn in turns for phrase in turn], frames),
        regions_to_mask([(turn[0][0], turn[-1][1]) for turn in turns], frames),
    )


def _draw_response(close: bool, measured: Sequence[Floats], rng: Generator) -> Floats:
    rt60 = rng.uniform(0.15, 0.8)
    if not close and measured and rng.random() < MEASURED_SHARE:
        response = channels.damped(measured[int(rng.integers(len(measured)))], 2 * rt60)
    else:
        direct = rng.uniform(12, 35) if close else rng.uniform(-8, 10)
        response = channels.statistical_response(rt60, direct, rng)
    return response / np.linalg.norm(response)


def _draw_turns(seconds: float, rng: Generator) -> list[list[Region]]:
    """Each turn's phrases. Where gaps are long, turns are short remarks."""
    gap = log_uniform(rng, 0.4, 25)
    goes_on = rng.uniform(0.3, 0.8) if gap < 5 else 0.2
    turns, time = [], rng.uniform(0, 2 * gap)
    while time < seconds - 0.5:
        turn: list[Region] = []
        while time < seconds - 0.5 and (not turn or rng.random() < goes_on):
            end = min(time + 0.3 + rng.exponential(2 if gap < 5 else 1), seconds)
            turn.append((time, end))
            time = end + log_uniform(rng, 0.1, 1)
        turns.append(turn)
        time = turn[-1][1] + rng.exponential(gap)
    return turns


def _talk(
    turns: Sequence[Sequence[Region]],
    tapes: Sequence[Floats],
    spread_db: float,
    samples: int,
    rng: Generator,
) -> Floats:
    voices = [
        at_level(
            channels.equalised(soxr.resample(tape, rng.uniform(0.85, 1.1), 1, "LQ"), 2, rng),
            -spread_db * place,
        )
        for tape, place in zip(tapes, np.linspace(0, 1, len(tapes)), strict=True)
    ]
    mix = np.zeros(samples, np.float32)
    for turn in turns:
        voice = voices[rng.integers(len(voices))]
        for start, end in turn:
            first, stop = int(start * SAMPLE_RATE), int(end * SAMPLE_RATE)
            # Unlike readers, talkers trail off.
            level = rng.normal(2, 2.5) - np.linspace(0, rng.uniform(0, 8), stop - first)
            fade = signal.windows.tukey(stop - first, 640 / (stop - first))
            mix[first:stop] += excerpt(voice, stop - first, rng) * fade * 10 ** (level / 20)
    return mix
