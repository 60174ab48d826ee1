"""The optimisation loop and the ONNX export that all the networks share."""

import io
import logging
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from diar.errors import DiarError
from diar.io.files import atomic_write

log = logging.getLogger(__name__)

VERSION = 1
WARM_UP, REPORT_EVERY = 400, 200
COOLING = 0.6
"""The last share of the steps, over which the learning rate falls to zero."""

Inputs = Mapping[str, tuple[Tensor, list[int]]]
"""An example of each input, and the axes that may vary."""


def fit(
    network: nn.Module,
    loss: Callable[[int], Tensor],
    steps: int,
    rate: float,
    checkpoint: Path | None = None,
) -> None:
    """Minimise `loss(step)`, which draws its own batch. Goes on from `checkpoint` if it exists."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.08, fused=True)
    done, recent = 0, []
    if checkpoint and checkpoint.exists():
        done, weights, moments = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for step in range(done + 1, steps + 1):
        # Level in the middle, so that a run can be resumed with another number of steps.
        share = min(step / min(WARM_UP, steps / 10), 1, (1 - step / (steps + 1)) / COOLING)
        optimiser.param_groups[0]["lr"] = rate * share
        value = loss(step)
        optimiser.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
        recent.append(value.detach())
        if step % REPORT_EVERY == 0 or step == steps:
            log.info("step %d of %d: loss %.4f", step, steps, torch.stack(recent).mean())
            recent.clear()
            if checkpoint:
                with atomic_write(checkpoint) as partial:
                    torch.save((step, network.state_dict(), optimiser.state_dict()), partial)


def export(network: nn.Module, inputs: Inputs, path: Path, made: str) -> None:
    model = _as_onnx(network, inputs)
    model.model_version, model.doc_string = VERSION, made
    _halve_weights(model.graph)
    with atomic_write(path) as partial:
        onnx.save(model, partial)


def load_exported(network: nn.Module, inputs: Inputs, path: Path) -> None:
    """Give a network without batch normalisation the weights that `export` saved."""
    saved = _weights(onnx.load(path))
    for parameter in network.parameters():
        nn.init.normal_(parameter)
    # The exporter renames and transposes matrices, so each is recognised by its random values.
    for name, values in _weights(_as_onnx(network, inputs)).items():
        if name not in saved or saved[name].shape != values.shape:
            raise DiarError(f"{path}: not a model of this architecture")
        for parameter in network.parameters():
            for view in (parameter.data, parameter.data.transpose(0, -1)):
                if np.array_equal(view.numpy(), values):
                    view.copy_(torch.tensor(saved[name]))
    network.train()


def _weights(model: onnx.ModelProto) -> dict[str, np.ndarray]:
    return {t.name.removesuffix(".half"): numpy_helper.to_array(t) for t in model.graph.initializer}


def _as_onnx(network: nn.Module, inputs: Inputs) -> onnx.ModelProto:
    exported = io.BytesIO()
    torch.onnx.export(
        network.cpu().eval(),
        tuple(example.cpu() for example, _ in inputs.values()),
        exported,  # type: ignore[arg-type]
        input_names=list(inputs),
        dynamic_axes={
            name: {axis: f"{name}_{axis}" for axis in axes} for name, (_, axes) in inputs.items()
        },
        opset_version=17,
        dynamo=False,
    )
    return onnx.load_from_string(exported.getvalue())


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store large tensors in 16 bits. ONNX Runtime widens them once, as it loads the model."""
    for tensor in graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size > 4096:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
