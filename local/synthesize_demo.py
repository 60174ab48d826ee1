#!/usr/bin/env python3
"""Remake the demo's dry speech, recipes/demo/speech, from recipes/demo/script.txt.

Needs `pip install piper-tts`, which nothing else uses. Piper's voices vary from run to run.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile as sf
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

from diar.audio import SAMPLE_RATE, Floats
from diar.command.options import Parser, run
from diar.io.files import read_lines
from diar.io.rttm import write_rttm
from diar.turns import Turn
from local.simulation.voices import cut_pauses

DEMO = Path(__file__).resolve().parent.parent / "recipes" / "demo"
VOICES = {
    "Linda": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "John": "en/en_US/john/medium/en_US-john-medium",
    "Cori": "en/en_GB/cori/high/en_GB-cori-high",
    "Norman": "en/en_US/norman/medium/en_US-norman-medium",
}


def load_voice(name: str) -> PiperVoice:
    files = (hf_hub_download("rhasspy/piper-voices", name + end) for end in (".onnx", ".onnx.json"))
    return PiperVoice.load(*files)


def say(voice: PiperVoice, text: str) -> Floats:
    speech = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    speech = cut_pauses(soxr.resample(speech, voice.config.sample_rate, SAMPLE_RATE))
    return speech * (0.07 / speech.std())


def main() -> None:
    Parser(__doc__).parse_args()
    voices = {speaker: load_voice(name) for speaker, name in VOICES.items()}
    tapes, turns, latest = defaultdict(list), [], 0.0
    for _, line in read_lines(DEMO / "script.txt"):
        if not line.startswith("#"):
            speaker, gap, text = line.split(maxsplit=2)
            tapes[speaker].append(speech := say(voices[speaker], text))
            start = latest + float(gap)
            turns.append(Turn(start, start + len(speech) / SAMPLE_RATE, speaker))
            latest = max(latest, turns[-1].end)
    for speaker, pieces in tapes.items():
        path = DEMO / "speech" / f"{speaker}.opus"
        tape = np.concatenate(pieces)
        sf.write(path, tape, SAMPLE_RATE, "OPUS", format="OGG", compression_level=0.85)
    write_rttm(DEMO / "speech" / "turns.rttm", {"demo": turns})


if __name__ == "__main__":
    run(main)
