"""The few functions of TensorFlow's C API that loading and running a SavedModel takes.

They lead to the C++ loader and session that TensorFlow Serving links. Python's own session differs
from those (it casts dtypes and checks shapes), and takes several times as long to import.
"""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

STRING_BYTES = 24
"""The size of a `TF_TString`."""


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t), ("deallocator", c_void_p))

    @classmethod
    def of(cls, content: bytes) -> "Buffer":
        """A view of `content`, which must outlive it."""
        return cls(ctypes.cast(c_char_p(content), c_void_p).value, len(content), None)


class GraphTensor(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


_P, _BUFFER = c_void_p, POINTER(Buffer)

# Name: (result, *arguments). These keep the GIL: getting it back would take longer than they do.
_QUICK = {
    "AllocateTensor": (_P, c_int, _P, c_int, c_size_t),
    "DeleteBuffer": (None, _BUFFER),
    "DeleteSessionOptions": (None, _P),
    "DeleteStatus": (None, _P),
    "DeleteTensor": (None, _P),
    "Dim": (c_int64, _P, c_int),
    "GetCode": (c_int, _P),
    "GraphOperationByName": (_P, _P, c_char_p),
    "LoadLibrary": (_P, c_char_p, _P),
    "Message": (c_char_p, _P),
    "NewBuffer": (_BUFFER,),
    "NewGraph": (_P,),
    "NewSessionOptions": (_P,),
    "NewStatus": (_P,),
    "NumDims": (c_int, _P),
    "SetConfig": (None, _P, c_char_p, c_size_t, _P),
    "StringGetDataPointer": (_P, _P),
    "StringGetSize": (c_size_t, _P),
    "TensorData": (_P, _P),
    "TensorFromProto": (None, _BUFFER, _P, _P),
    "TensorType": (c_int, _P),
}
_SLOW = {
    "CloseSession": (None, _P, _P),
    "DeleteGraph": (None, _P),
    "DeleteSession": (None, _P, _P),
    "LoadSessionFromSavedModel": (_P, _P, _BUFFER, c_char_p, _P, c_int, _P, _BUFFER, _P),
    "SessionRun": (None, _P, _BUFFER, _P, _P, c_int, _P, _P, c_int, _P, c_int, _BUFFER, _P),
}


def library_path() -> str:
    """Found without importing TensorFlow."""
    spec = find_spec("tensorflow")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'tensorflow'", name="tensorflow")
    return str(min(Path(spec.origin).parent.glob("libtensorflow_cc.*")))


@cache
def library() -> SimpleNamespace:
    """The functions above, without their `TF_` prefix, from the installed TensorFlow."""
    path = library_path()
    functions = SimpleNamespace()
    for handle, signatures in ((ctypes.CDLL(path), _SLOW), (ctypes.PyDLL(path), _QUICK)):
        for name, (result, *arguments) in signatures.items():
            function = handle[f"TF_{name}"]
            function.restype, function.argtypes = result, arguments  # type: ignore[assignment]
            setattr(functions, name, function)
    return functions
