"""Finding, fetching and opening the ONNX models."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from diar.errors import DiarError
from diar.settings import option

if TYPE_CHECKING:
    from diar.audio import Floats
    from diar.neural.network import Network, Networks

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).resolve().parent.parent / "pretrained"
SEGMENTER = "onnx-community/pyannote-segmentation-3.0"
SEGMENTER_FILE = "onnx/model.onnx"
SEGMENTER_REVISION = "733a93b6473d019a773298e08cefa686894b1854"
HUB_MODEL = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:@([\w.-]+))?(?::(.+))?")
"""OWNER/NAME[@REVISION][:FILE]"""


@dataclass(frozen=True)
class NetworkSettings:
    model_dir: Path | None = option(
        None, "a folder whose segmenter, voice, place or activity.onnx replace the usual ones"
    )
    voice_model: str | None = option(
        None, "a WeSpeaker-form ONNX embedding: a file, or OWNER/NAME[@REVISION][:FILE] on the hub"
    )
    device: str = option("cpu", "where the networks run", ("cpu", "cuda"))


def load_networks(settings: NetworkSettings) -> "Networks":
    from diar.neural.network import Networks

    folder = settings.model_dir
    if folder and not any(folder.glob("*.onnx")):
        raise DiarError(
            f"{folder}: no segmenter.onnx, voice.onnx, place.onnx or activity.onnx here"
        )
    paths = {
        path.stem: path for place in (SHIPPED, folder) if place for path in place.glob("*.onnx")
    }
    if settings.voice_model:
        paths["voice"] = find_voice_model(settings.voice_model)
    if "segmenter" not in paths:
        paths["segmenter"] = find_segmenter()
    return Networks(*(open_network(paths[name], settings.device) for name in Networks._fields))


def find_segmenter() -> Path:
    return _from_hub(
        SEGMENTER,
        SEGMENTER_REVISION,
        SEGMENTER_FILE,
        f"save its {SEGMENTER_FILE} from huggingface.co as DIR/segmenter.onnx, and give "
        "--model-dir DIR (to run.sh, inside --hybrid-opts)",
    )


def find_voice_model(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    match = HUB_MODEL.fullmatch(name)
    if not match or match[1].endswith(".onnx"):
        raise DiarError(f"{name}: no such voice model; give an ONNX file or a hub's OWNER/NAME")
    return _from_hub(match[1], match[2], match[3], "give --voice-model an ONNX file instead")


def _from_hub(repository: str, revision: str | None, file: str | None, advice: str) -> Path:
    """The cached copy if there is one, so that a model once fetched needs no network."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = file and try_to_load_from_cache(repository, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    log.info("looking for %s on huggingface.co", repository)
    pattern = file or "*.onnx"
    try:
        folder = snapshot_download(repository, revision=revision, allow_patterns=pattern)
    except Exception as error:  # the hub's client passes on its HTTP library's many errors
        cause = str(error).strip().partition("\n")[0]
        raise DiarError(f"cannot fetch the model {repository}: {advice}. Cause: {cause}") from error
    found = sorted(Path(folder).rglob(pattern))
    if len(found) != 1:
        names = ", ".join(str(path.relative_to(folder)) for path in found) or "none"
        raise DiarError(f"{repository}: one {pattern} is needed, but it has {names}; add :FILE")
    return found[0]


def open_network(path: Path, device: str = "cpu") -> "Network":
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False  # it would keep each network's peak for good
    provider = f"{device.upper()}ExecutionProvider"
    no_gpu = DiarError("--device cuda needs a GPU, and onnxruntime-gpu in place of onnxruntime")
    if provider not in onnxruntime.get_available_providers():
        raise no_gpu

    def attempt(action: Any, *arguments: Any, **named: Any) -> Any:
        try:
            return action(*arguments, **named)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise DiarError(
                f"{path}: not a usable model: {' '.join(str(error).split())}"
            ) from error

    session = attempt(onnxruntime.InferenceSession, path, options, providers=[provider])
    if provider not in session.get_providers():
        raise no_gpu
    inputs, output = [given.name for given in session.get_inputs()], session.get_outputs()[-1].name

    def network(*arrays: "Floats") -> "Floats":
        return attempt(session.run, [output], dict(zip(inputs, arrays, strict=False)))[0]

    return network
