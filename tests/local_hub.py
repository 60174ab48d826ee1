"""A model hub on the loopback, and tiny voice models for it to serve."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from onnx import TensorProto, helper, numpy_helper

COMMIT = "1" * 40


def tiny_model(shape=("B", "T", 80), dimensions=16, **metadata):
    """The WeSpeaker form at its simplest: the deviation of each band, projected."""
    projection = np.random.default_rng(0).normal(size=(80, dimensions))
    return _projected_spread(shape, projection, "Identity", metadata)


def useless_model(fault):
    """One whose embeddings are `nan`, `constant`, or tell voices apart by `chance`."""
    noise = np.random.default_rng(0).normal(size=(80, 16))
    scale = {"nan": np.nan, "constant": 0, "chance": 1000}[fault]
    return _projected_spread(("B", "T", 80), scale * noise, "Cos", {})


def _projected_spread(shape, projection, last_operator, metadata):
    graph = helper.make_graph(
        [
            helper.make_node("ReduceL2", ["feats"], ["spread"], axes=[1], keepdims=0),
            helper.make_node("MatMul", ["spread", "projection"], ["projected"]),
            helper.make_node(last_operator, ["projected"], ["embs"]),
        ],
        "tiny",
        [helper.make_tensor_value_info("feats", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("embs", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(projection.astype("f4"), "projection")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    return model.SerializeToString()


class LocalHub(ThreadingHTTPServer):
    """Every repository holds one file, `content`, which is sent in blocks with pauses between."""

    def __init__(self, content):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.content, self.status, self.block, self.pause = content, 200, 1 << 16, 0
        self.hangs_on, self.requests, self.closing = None, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        if "/resolve/" not in self.path and "/api/models/" not in self.path:
            return self.send_error(404)
        hub.requests.append((self.command, self.path))
        if self.command == hub.hangs_on:
            return hub.closing.wait()
        body = hub.content if "/resolve/" in self.path else json.dumps(self.listing()).encode()
        revision = self.path.partition("/resolve/")[2].partition("/")[0]
        self.send_response(hub.status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", revision if len(revision) == 40 else COMMIT)
        self.end_headers()
        with suppress(ConnectionError):
            for first in range(0, len(body) if self.command == "GET" else 0, hub.block):
                self.wfile.write(body[first : first + hub.block])
                if hub.closing.wait(hub.pause):
                    break

    do_HEAD = do_GET

    def listing(self):
        name, size = "onnx/tiny.onnx", len(self.server.content)
        if "/tree/" in self.path:
            return [{"type": "file", "path": name, "size": size, "oid": COMMIT}]
        return {"id": "any/any", "sha": COMMIT, "siblings": [{"rfilename": name}]}

    def log_message(self, *_):
        """Requests are kept in the hub's list."""
