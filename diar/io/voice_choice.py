"""Which voice model a run uses. Nothing heavy is imported here, since every run asks."""

import logging
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from diar.errors import DiarError
from diar.io import hub
from diar.io.cache import checksum, recall, remember
from diar.io.files import SHIPPED
from diar.io.hub_watch import download_or_give_up, is_offline

log = logging.getLogger(__name__)

BUILTIN = "builtin"
CAMPP = hub.HubFile(
    "csukuangfj/speaker-embedding-models",
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
)
CAMPP_SHA256 = "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2"
CAMPP_BYTES = 28_281_164
RETRY_SECONDS = 3600
HUB_MODEL = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:@([\w.-]+))?(?::(.+))?")
"""OWNER/NAME[@REVISION][:FILE]"""

_warned = False


@dataclass(frozen=True)
class VoiceChoice:
    name: str
    """For outputs. Given as `--voice-model`, it chooses the same model with no network."""
    path: Path
    sha256: str


def choose_voice_model(name: str | None = None, model_dir: Path | None = None) -> VoiceChoice:
    """The model that the user named, or else CAM++, or else the shipped one with a warning."""
    if named := named_voice_model(name, model_dir):
        return _find(named)
    try:
        return _campp()
    except DiarError as error:
        warn_of_fallback(str(error))
        return _find(BUILTIN)


def named_voice_model(name: str | None, model_dir: Path | None) -> str | None:
    """What the user asked for, by either option."""
    if name:
        return str(name)
    if model_dir and os.path.lexists(model_dir / "voice.onnx"):
        return str(model_dir / "voice.onnx")
    return None


def warn_of_fallback(cause: str) -> None:
    global _warned
    if not _warned:
        log.warning(
            "using the built-in voice model, which is less accurate, since CAM++ is not available "
            "(%s). `--voice-model builtin` chooses it outright",
            cause,
        )
    _warned = True


def remember_failure(cause: str) -> None:
    """Leave CAM++ alone for a while, so that later runs lose no time on it."""
    remember("failures", _attempt(), [time.time(), cause])


def _attempt() -> str:
    """What a failure is a failure of. Another hub, or a file that has since come, starts afresh."""
    source = "cached" if CAMPP.is_cached() else os.environ.get("HF_ENDPOINT", "")
    return f"{CAMPP.path} {source}"


def _campp() -> VoiceChoice:
    match recall("failures", _attempt()):
        case [float(when), str(cause)] if abs(time.time() - when) < RETRY_SECONDS:
            raise DiarError(f"{cause}; it will be tried again within an hour")
    with suppress(DiarError, OSError):
        return _verified_campp()
    if is_offline():
        raise DiarError("HF_HUB_OFFLINE is set")
    try:
        download_or_give_up(CAMPP, CAMPP_BYTES)
        return _verified_campp()
    except (DiarError, OSError) as error:
        remember_failure(str(error))
        raise DiarError(error) from error


def _verified_campp() -> VoiceChoice:
    if checksum(CAMPP.path) != CAMPP_SHA256:
        with suppress(OSError):
            hub.discard(CAMPP)
        raise DiarError(f"{CAMPP.file} has the wrong checksum")
    return VoiceChoice(str(CAMPP), CAMPP.path, CAMPP_SHA256)


def _find(name: str) -> VoiceChoice:
    path = SHIPPED / "voice.onnx" if name == BUILTIN else Path(name)
    try:
        if not path.is_file():
            found = _from_hub(name)
            if found == CAMPP:
                return _verified_campp()
            name, path = str(found), found.path
        return VoiceChoice(name, path, checksum(path))
    except OSError as error:
        raise DiarError(f"{path}: cannot read: {error.strerror}") from error


def _from_hub(name: str) -> hub.HubFile:
    match = HUB_MODEL.fullmatch(name)
    if not match or match[1].endswith(".onnx"):
        raise DiarError(
            f"{name}: no such voice model; give {BUILTIN}, an ONNX file or a hub's OWNER/NAME"
        )
    return hub.fetch(match[1], match[2], match[3], "give --voice-model an ONNX file instead")
