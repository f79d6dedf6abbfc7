"""A SavedModel in a graph session, loaded and run as TensorFlow Serving does it."""

import ctypes
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from ctypes import c_char_p, c_void_p
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from grpc import StatusCode

from reviewflow.serving import protos, tensors
from reviewflow.serving.errors import ServingError, not_found, status_code
from reviewflow.serving.protos import Message
from reviewflow.serving.runtime.c_api import STRING_BYTES, Buffer, GraphTensor, library
from reviewflow.serving.runtime.thread_limit import UNLIMITED_THREADS, limit_threads

_INLINE = protos.RunOptions(inter_op_thread_pool=-1).SerializeToString()


@dataclass(frozen=True)
class SessionOptions:
    tags: tuple[str, ...] = ("serve",)
    intra_op_threads: int = 0
    """0 leaves the choice to TensorFlow, here and below."""
    inter_op_threads: int = 0
    inline: bool = False
    """Run on the calling thread alone, and on no GPU. A timeout then cannot end the run.

    Our models' ops are small, so sharing them between threads costs more than it gains. They use
    the cores better as several runs side by side.
    """


class Session:
    """Thread-safe, except that `close` must not overlap a run.

    Raises ServingError, with TensorFlow's own code and text, where loading or running fails.
    """

    def __init__(self, export: Path, options: SessionOptions | None = None) -> None:
        self._tf = library()
        self._options = options or SessionOptions()
        self._graph = self._tf.NewGraph()
        self._session: int | None = None
        self._endpoints: dict[tuple[str, ...], ctypes.Array[GraphTensor]] = {}
        try:
            meta_graph = self._load(export, self._options)
            _require_variables(export, meta_graph)
        except BaseException:
            self.close()
            raise
        # A copy, since a view would keep the whole graph's definition in memory.
        copy = protos.SignatureDefMap(signature_def=dict(meta_graph.signature_def))
        self.signatures: dict[str, Message] = dict(copy.signature_def)

    def _load(self, export: Path, options: SessionOptions) -> Message:
        tf = self._tf
        config = protos.ConfigProto(
            intra_op_parallelism_threads=options.intra_op_threads,
            inter_op_parallelism_threads=options.inter_op_threads,
            device_count={"GPU": 0} if options.inline else {},
        ).SerializeToString()
        tags = (c_char_p * len(options.tags))(*(tag.encode() for tag in options.tags))
        settings, meta_graph = tf.NewSessionOptions(), tf.NewBuffer()
        try:
            with _checked() as status:
                tf.SetConfig(settings, config, len(config), status)
            arguments = (os.fsencode(export), tags, len(tags), self._graph, meta_graph)
            _load_text_ops()
            with _checked() as status:
                self._session = tf.LoadSessionFromSavedModel(settings, None, *arguments, status)
            found = meta_graph.contents
            return protos.MetaGraphDef.FromString(ctypes.string_at(found.data, found.length))
        except ServingError as error:
            if "Op type not registered" not in error.message:
                raise
            advice = "If that op is TensorFlow Text's, install the tensorflow-text package."
            message = f"{error.message.partition(' in binary')[0]}. {advice}"
            raise ServingError(error.code, message) from None
        finally:
            tf.DeleteBuffer(meta_graph)
            tf.DeleteSessionOptions(settings)

    def run(
        self, feeds: tensors.Tensors, fetches: tuple[str, ...], timeout_seconds: float | None = None
    ) -> list[np.ndarray]:
        """The values of `fetches`. Nothing is cast, and only ops object to a shape."""
        if self._session is None:
            raise ServingError(StatusCode.UNAVAILABLE, "The model has been unloaded.")
        tf = self._tf
        inputs, outputs = (c_void_p * len(feeds))(), (c_void_p * len(fetches))()
        # Whole milliseconds, and at least one: zero would mean no limit.
        timeout_ms = 0 if timeout_seconds is None else max(1, int(timeout_seconds * 1e3))
        options = _INLINE
        if not self._options.inline:
            options = protos.RunOptions(timeout_in_ms=timeout_ms).SerializeToString()
        try:
            for position, array in enumerate(feeds.values()):
                inputs[position] = tensor = tf.AllocateTensor(1, (ctypes.c_int64 * 1)(0), 1, 0)
                _write(tensor, array)
            if self._options.inline:
                limit_threads(1)
            with _checked() as status:
                tf.SessionRun(
                    self._session, Buffer.of(options),
                    self._find(tuple(feeds)), inputs, len(inputs),
                    self._find(fetches), outputs, len(outputs),
                    None, 0, None, status,
                )  # fmt: skip
            return [_read(output) for output in outputs if output]
        finally:
            limit_threads(UNLIMITED_THREADS)
            for tensor in (*inputs, *outputs):
                tf.DeleteTensor(tensor)

    def _find(self, names: tuple[str, ...]) -> "ctypes.Array[GraphTensor]":
        if names not in self._endpoints:
            self._endpoints[names] = (GraphTensor * len(names))(*map(self._endpoint, names))
        return self._endpoints[names]

    def _endpoint(self, name: str) -> GraphTensor:
        node, _, index = name.partition(":")
        operation = self._tf.GraphOperationByName(self._graph, node.encode())
        if not operation:
            raise not_found(f"Tensor {name!r} of the signature was not found in the graph.")
        return GraphTensor(operation, int(index or 0))

    def cancel(self) -> None:
        if self._session:
            with _checked() as status:
                self._tf.CloseSession(self._session, status)

    def close(self) -> None:
        self.cancel()
        session, graph, self._session, self._graph = self._session, self._graph, None, None
        if session:
            with _checked() as status:
                self._tf.DeleteSession(session, status)
        self._tf.DeleteGraph(graph)


def _require_variables(export: Path, meta_graph: Message) -> None:
    """The loader accepts a model whose variables have not been copied yet. Each run would fail."""
    index = export / "variables" / "variables.index"
    if meta_graph.HasField("saver_def") and not index.is_file():
        ops = {node.op for node in meta_graph.graph_def.node}
        if any(op.startswith(("Variable", "VarHandle", "Mutable")) for op in ops):
            raise not_found(f"The model has variables, but {index} is missing.")


@cache
def _load_text_ops() -> None:
    """Stock servers link TensorFlow Text. Importing it would take seconds, and this a tenth of one.

    A library that does not load matters only to a model that needs it, which then names the op.
    """
    spec = find_spec("tensorflow_text")
    for file in Path(spec.origin).parent.glob("python/ops/*.so") if spec and spec.origin else ():
        with suppress(ServingError), _checked() as status:
            library().LoadLibrary(os.fsencode(file), status)


@contextmanager
def _checked() -> Iterator[int]:
    """A `TF_Status`, raised afterwards unless it is OK."""
    tf = library()
    status = tf.NewStatus()
    try:
        yield status
        if code := tf.GetCode(status):
            raise ServingError(status_code(code), tf.Message(status).decode(errors="replace"))
    finally:
        tf.DeleteStatus(status)


def _write(tensor: int, array: np.ndarray) -> None:
    proto = protos.TensorProto()
    tensors.fill_proto(proto, array, as_content=True)
    serialized = proto.SerializeToString()
    with _checked() as status:
        library().TensorFromProto(Buffer.of(serialized), tensor, status)


def _read(tensor: int) -> np.ndarray:
    tf = library()
    dtype = tensors.numpy_type(number := tf.TensorType(tensor))
    if dtype is None:
        message = f"An output has the type {tensors.type_name(number)}, which cannot be sent."
        raise ServingError(StatusCode.UNIMPLEMENTED, message)
    shape = [tf.Dim(tensor, axis) for axis in range(tf.NumDims(tensor))]
    size, data = math.prod(shape), tf.TensorData(tensor)
    if not size:
        return np.empty(shape, dtype)
    if dtype.hasobject:
        return tensors.strings(_read_strings(data, size)).reshape(shape)
    return np.frombuffer(ctypes.string_at(data, size * dtype.itemsize), dtype).reshape(shape)


def _read_strings(data: int, count: int) -> Sequence[bytes]:
    """Equal cells hold equal strings, so a column of labels costs a call per label, not per row."""
    tf = library()
    cells = np.frombuffer(ctypes.string_at(data, count * STRING_BYTES), f"V{STRING_BYTES}").tolist()
    addresses = dict(
        zip(cells, range(data, data + count * STRING_BYTES, STRING_BYTES), strict=True)
    )
    texts = {
        cell: ctypes.string_at(tf.StringGetDataPointer(address), tf.StringGetSize(address))
        for cell, address in addresses.items()
    }
    return [texts[cell] for cell in cells]
