"""Loading the networks that the settings ask for."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from diar.errors import DiarError
from diar.io import hub
from diar.io.onnx_files import open_network, open_voice_model
from diar.io.voice_choice import (
    BUILTIN,
    SHIPPED,
    VoiceChoice,
    choose_voice_model,
    named_voice_model,
    remember_failure,
    warn_of_fallback,
)
from diar.settings import option

if TYPE_CHECKING:
    from diar.neural.network import Network, Networks, VoiceModel

SEGMENTER = hub.HubFile(
    "onnx-community/pyannote-segmentation-3.0",
    "733a93b6473d019a773298e08cefa686894b1854",
    "onnx/model.onnx",
)


@dataclass(frozen=True)
class NetworkSettings:
    model_dir: Path | None = option(
        None, "a folder whose segmenter, voice, place or activity.onnx replace the usual ones"
    )
    voice_model: str | None = option(
        None,
        "the speaker embedding: builtin, an ONNX file, or OWNER/NAME[@REVISION][:FILE] on the "
        "hub; default: CAM++ from the hub, or builtin if that cannot be had",
    )
    device: str = option("cpu", "where the networks run", ("cpu", "cuda"))


def load_networks(settings: NetworkSettings) -> "Networks":
    from diar.neural.network import Networks

    paths = _local_models(settings.model_dir)
    return Networks(
        load_segmenter(settings),
        load_voice_model(settings),
        open_network(paths["place"], settings.device),
        open_network(paths["activity"], settings.device),
    )


def load_segmenter(settings: NetworkSettings) -> "Network":
    path = _local_models(settings.model_dir).get("segmenter") or find_segmenter()
    return open_network(path, settings.device)


def load_voice_model(settings: NetworkSettings) -> "VoiceModel":
    """If the model is unusable, the default gives way to the shipped one; any other is refused."""
    choice = choose_voice_model(settings.voice_model, settings.model_dir)
    try:
        return _ready_voice_model(choice, settings.device)
    except DiarError as error:
        if choice.name == BUILTIN or named_voice_model(settings.voice_model, settings.model_dir):
            raise
        # First, so that a fault that both share, such as a missing GPU, is not held against CAM++.
        shipped = _ready_voice_model(choose_voice_model(BUILTIN), settings.device)
        remember_failure(str(error))
        warn_of_fallback(str(error))
        return shipped


def _ready_voice_model(choice: VoiceChoice, device: str) -> "VoiceModel":
    """Every step that can find a model unusable, and say so with DiarError."""
    return open_voice_model(choice, device)


def find_segmenter() -> Path:
    advice = (
        f"save its {SEGMENTER.file} from huggingface.co as DIR/segmenter.onnx, and give "
        "--model-dir DIR (to run.sh, inside --hybrid-opts)"
    )
    return hub.fetch(SEGMENTER.repository, SEGMENTER.revision, SEGMENTER.file, advice).path


def _local_models(folder: Path | None) -> dict[str, Path]:
    if folder and not any(folder.glob("*.onnx")):
        raise DiarError(
            f"{folder}: no segmenter.onnx, voice.onnx, place.onnx or activity.onnx here"
        )
    return {
        path.stem: path for place in (SHIPPED, folder) if place for path in place.glob("*.onnx")
    }
