#!/usr/bin/env python3
"""Find the hybrid's --voice-threshold for a voice model, on recordings with a reference.

Prints the speaker error of each threshold tried, then the options to give the hybrid.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from diar.audio import Audio, Floats
from diar.command.options import Parser, run, settings_from
from diar.errors import DiarError
from diar.frames import frame_count
from diar.frontend.front_end import FrontEnd
from diar.io.networks import NetworkSettings, load_networks
from diar.io.recordings import read_recordings
from diar.io.rttm import read_rttm
from diar.neural.network import Networks
from diar.systems.hybrid import HybridSettings
from diar.systems.hybrid.clustering import cluster
from diar.systems.hybrid.evidence import Groups, one_hot
from diar.systems.hybrid.system import sections
from diar.turns import ANY_NUMBER, Turn
from local.training.meetings import piece_speakers, true_activity

THRESHOLDS = np.geomspace(0.01, 1.2, 31).round(3)

Trial = tuple[Groups, Floats]
"""Pieces, and the seconds that each reference speaker fills in each."""


def trials(audio: Audio, turns: list[Turn], networks: Networks) -> list[Trial]:
    front = FrontEnd(audio)
    beam = front.raw()
    activity = true_activity(turns, frame_count(beam.samples) + 2)
    found = []
    for section in sections(front.microphones, beam, networks, None, HybridSettings()):
        pieces = section.groups(section.voices(networks.voice), networks.place)
        found.append((pieces, piece_speakers(section, activity) * section.seconds[:, None]))
    return found


def confused_seconds(trial: Trial, settings: HybridSettings) -> float:
    pieces, truth = trial
    shared = one_hot(cluster(pieces, ANY_NUMBER, settings)).T @ truth
    return float(truth.sum() - shared[linear_sum_assignment(shared, maximize=True)].sum())


def main() -> None:
    parser = Parser(__doc__)
    parser.add_settings(NetworkSettings)
    parser.add_argument("data", type=Path, help="a data directory from stage 0, such as data/sdm")
    args = parser.parse_args()
    networks = load_networks(settings_from(args, NetworkSettings))
    references = read_rttm(args.data / "rttm")
    found = [
        trial
        for name, recording in read_recordings(args.data).items()
        if references.get(name)
        for trial in trials(recording.open(), references[name], networks)
    ]
    total = sum(truth.sum() for _, truth in found)
    if not total:
        raise DiarError(f"{args.data}: no speech with a reference to calibrate on")

    errors = []
    for threshold in THRESHOLDS:
        settings = replace(HybridSettings(), voice_threshold=threshold)
        errors.append(100 * sum(confused_seconds(trial, settings) for trial in found) / total)
        print(f"threshold {threshold:.3f}: {errors[-1]:5.1f}% of speech has the wrong speaker")
    # The middle of the best stretch carries over to other recordings better than its edge.
    best = np.flatnonzero(np.array(errors) <= min(errors) + 0.2)
    print(f"--voice-threshold {THRESHOLDS[best[len(best) // 2]]:.3f}")


if __name__ == "__main__":
    run(main)
