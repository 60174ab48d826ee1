"""The AMI paper's speech detector, which trains its models on the recording itself.

Pretrained models make the first guess. From it come models of silence, of sound (audible
non-speech) and of speech. If sound turns out to be speech, it starts again without that class.

M. Huijbregts, D. van Leeuwen and F. de Jong, "The majority wins: a method for combining speaker
diarization systems", Interspeech 2009.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from diar.audio import Audio, Floats
from diar.frames import FRAME_RATE, Labels, Mask, frame_count
from diar.frontend.cepstra import mel_bands, zero_crossing_rate
from diar.models import bic, gmm, viterbi
from diar.models.blocks import Blocks, cut
from diar.models.gmm import Gmm
from diar.models.ranges import check_ranges
from diar.sad.durations import with_pauses_filled
from diar.sad.features import CEPSTRA, PAPERS_FEATURES, Chunk, SpeechModels, chunks
from diar.settings import option

SILENCE, SOUND, SPEECH = range(3)
BLOCK = 6  # frames
FRAME_STEP = 3
SECOND = FRAME_RATE // BLOCK  # in blocks
MARGIN = 2  # blocks
SURELY_NOT_SPEECH = -2.0  # log odds
TRAINING_FRAMES = 4000
SAMPLES_PER_GAUSSIAN = 50
CROSSINGS = CEPSTRA  # the column of the zero-crossing rate


@dataclass(frozen=True)
class BootstrappedSettings:
    normalise_variance: bool = option(False, "normalise and floor variances, as the cvn variant")
    min_silence: float = option(0.3, "shortest silence, in seconds")
    min_speech: float = option(0.75, "shortest speech or sound, in seconds")
    min_pause: float = option(0.8, "pauses up to this long in the first guess are speech")
    speech_cost: float = option(0.5, "taken from the pretrained speech model's log-likelihoods")
    pretrained_weight: float = option(4.0, "weight of the pretrained models in later decodings")
    em_iterations: int = option(4, "EM iterations per round")

    def __post_init__(self) -> None:
        check_ranges(self, may_be_zero=["min_pause", "speech_cost", "pretrained_weight"])


DEFAULTS = BootstrappedSettings()


def features(beam: Audio, voiced: bool = True) -> Iterator[Chunk]:
    """12 MFCC and the zero-crossing rate, with two derivatives, and voicing."""
    return chunks(beam, mel_bands(beam), zero_crossing_rate(beam), voiced)


def detect(beam: Audio, models: SpeechModels, settings: BootstrappedSettings = DEFAULTS) -> Mask:
    speech = np.zeros(frame_count(beam.samples), bool)
    for chunk in features(beam, models.voiced):
        if not chunk.steady:
            speech[chunk.frames] = _decode(chunk, models, settings)
    return speech


def _decode(chunk: Chunk, models: SpeechModels, settings: BootstrappedSettings) -> Mask:
    features = chunk.features / models.scale
    blocks = cut(features, chunk.audible, BLOCK, FRAME_STEP)
    odds = blocks.scores(models.speech) - blocks.scores(models.non_speech) - settings.speech_cost
    first = _best_path({SILENCE: np.zeros_like(odds), SPEECH: odds}, settings)

    # Voicing is averaged over time, so it would blur the boundaries that are found next.
    features = features[:, :PAPERS_FEATURES]
    if settings.normalise_variance:
        features = features / (features[chunk.audible].std(axis=0) + np.float32(gmm.TINY))
    hmm = _Hmm(blocks.describe(features), odds, settings)
    labels = _classify(hmm, first == SPEECH, blocks.sampled(chunk.energy).mean(axis=1))

    # Hesitations are measured in the guess, as the recording's own models take echoes for speech.
    guess, speech = (blocks.to_frames(path, len(features)) == SPEECH for path in (first, labels))
    speech |= with_pauses_filled(guess, settings.min_pause) & ~guess
    return with_pauses_filled(speech, settings.min_silence - 1 / FRAME_RATE)


def _best_path(scores: dict[int, Floats], settings: BootstrappedSettings) -> Labels:
    kinds = np.array(list(scores), np.int32)
    seconds = np.where(kinds == SILENCE, settings.min_silence, settings.min_speech)
    steps = np.round(seconds * FRAME_RATE / BLOCK)
    return kinds[viterbi.decode(np.stack(list(scores.values())), steps)]


class _Hmm:
    def __init__(self, blocks: Blocks, odds: Floats, settings: BootstrappedSettings) -> None:
        """`odds` are the pretrained models' log odds of speech in each block."""
        self.blocks, self.odds, self.settings = blocks, odds, settings
        self.models: dict[int, Gmm] = {}
        self.scores: dict[int, Floats] = {}

    def frames(self, chosen: Mask) -> Floats:
        return self.blocks.select(chosen, TRAINING_FRAMES).frames

    def train(self, kind: int, chosen: Mask, gaussians: int) -> None:
        """A class with no data keeps what model it has."""
        if chosen.any():
            frames = self.frames(chosen)
            size = min(gaussians, len(frames) // SAMPLES_PER_GAUSSIAN)
            floor = gmm.VARIANCE_FLOOR if self.settings.normalise_variance else 1e-3
            iterations, start = self.settings.em_iterations, self.models.get(kind)
            self.models[kind] = gmm.fit(frames, size, None, iterations, floor, start)
            self.scores[kind] = self.blocks.scores(self.models[kind])
            if kind == SPEECH:
                # Left to itself, the largest model takes over every sound that is not silence.
                self.scores[kind] += self.settings.pretrained_weight * self.odds

    def decode(self) -> Labels:
        return _best_path(self.scores, self.settings)


def _classify(hmm: _Hmm, first: Mask, energy: Floats) -> Labels:
    # The guess leans to speech, so that weak edges and short pauses cannot train the other classes.
    near = np.convolve(first, np.ones(2 * MARGIN + 1))[MARGIN:-MARGIN] > 0
    guess = np.where(near, SPEECH, SILENCE)
    if min(near.sum(), (~near).sum()) < 5 * SECOND:
        return np.where(first, SPEECH, SILENCE)
    hmm.train(SPEECH, first, 6)
    labels = _three_classes(hmm, guess, energy)
    if (labels == SOUND).sum() >= SECOND and (labels == SPEECH).any():
        sound, speech = ((hmm.models[kind], hmm.frames(labels == kind)) for kind in (SOUND, SPEECH))
        if bic.merge(*sound, *speech, hmm.settings.em_iterations)[0] <= 0:
            return np.where((labels == SOUND) & first, SPEECH, labels)
    return _two_classes(_Hmm(hmm.blocks, hmm.odds, hmm.settings), guess)


def _three_classes(hmm: _Hmm, guess: Labels, energy: Floats) -> Labels:
    rest = np.flatnonzero(guess != SPEECH)
    pieces = rest[: len(rest) // SECOND * SECOND].reshape(-1, SECOND)
    pieces = pieces[np.argsort(energy[pieces].mean(axis=1), kind="stable")]
    # The amounts below suit 200 s of non-speech, and shrink in proportion when there is less.
    unit = min(len(pieces) / 200, 1)
    loud = pieces[-round(100 * unit) :]
    loud = loud[np.argsort(-hmm.blocks.terms[loud, :, CROSSINGS].mean(axis=(1, 2)), kind="stable")]
    labels = guess
    for seconds, gaussians in ((20, 2), (40, 4), (60, 6), (None, 8), (None, 8)):
        if seconds:
            count = max(round(seconds * unit), 1)
            labels = np.full_like(guess, SPEECH)
            labels[pieces[:count]], labels[loud[:count]] = SILENCE, SOUND
        hmm.train(SILENCE, (labels == SILENCE) & (guess != SPEECH), 2)
        hmm.train(SOUND, (labels == SOUND) & (guess != SPEECH), gaussians)
        if not seconds or seconds == 60:
            labels = hmm.decode()
    hmm.train(SPEECH, (labels == SPEECH) & (guess == SPEECH), 6)
    for step in range(5):
        labels = hmm.decode()
        hmm.train(SILENCE, (labels == SILENCE) & (guess != SPEECH), 3 + step)
        hmm.train(SOUND, (labels == SOUND) & (guess != SPEECH), 10 + 2 * step)
        hmm.train(SPEECH, (labels == SPEECH) & (guess == SPEECH), 8 + 2 * step)
    return hmm.decode()


def _two_classes(hmm: _Hmm, guess: Labels) -> Labels:
    for kind in (SILENCE, SPEECH):
        hmm.train(kind, guess == kind, 2)
    labels = hmm.decode()
    for kind in (SILENCE, SPEECH):
        scores = np.where(labels == kind, hmm.scores[kind], -np.inf)
        cutoff = np.sort(scores)[-20 * SECOND :][0]
        hmm.train(kind, (labels == kind) & (scores >= cutoff), 2)
    for silence, speech in ((3, 4), (3, 6), (4, 8), (4, 10), (5, 12), (5, 12), (5, 12)):
        labels = hmm.decode()
        # With no class for sound, silence must learn it, or speech would.
        non_speech = (labels == SILENCE) | (hmm.odds < SURELY_NOT_SPEECH)
        hmm.train(SILENCE, non_speech & (guess != SPEECH), silence)
        hmm.train(SPEECH, (labels == SPEECH) & (guess == SPEECH), speech)
    return hmm.decode()
