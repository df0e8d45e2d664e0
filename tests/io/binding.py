"""Just enough of the library for Python, through ctypes, to exchange tensors by DLPack."""

import ctypes
import os
from ctypes import byref, c_char_p, c_size_t, c_void_p, py_object
from typing import Any

LIBRARY = ctypes.PyDLL(os.environ["CLB_LIBRARY"])  # keeps the GIL, which old deleters need
LIBRARY.clb_last_error.restype = c_char_p
PYTHON = ctypes.pythonapi
PYTHON.PyCapsule_New.restype = py_object
PYTHON.PyCapsule_GetName.restype = c_char_p
PYTHON.PyCapsule_GetPointer.restype = c_void_p

# A capsule keeps a pointer to its name, so these must live for ever.
PLAIN, VERSIONED = b"dltensor", b"dltensor_versioned"
USED = {PLAIN: b"used_dltensor", VERSIONED: b"used_dltensor_versioned"}
SUFFIX = {PLAIN: "", VERSIONED: "_versioned"}
HOST = 1


class Operand(ctypes.Structure):
    _fields_ = [("kind", ctypes.c_int), ("tensor", c_void_p)]


def call(name: str, *args: Any) -> None:
    if getattr(LIBRARY, name)(*args) != 0:
        raise RuntimeError(LIBRARY.clb_last_error().decode())


def make(name: str, *args: Any) -> c_void_p:
    out = c_void_p()
    call(name, byref(out), *args)
    return out


class Tensor:
    def __init__(self, handle: c_void_p) -> None:
        self.handle = handle

    def __del__(self) -> None:
        LIBRARY.clb_tensor_release(self.handle)

    def __dlpack_device__(self) -> tuple[int, int]:
        return HOST, 0

    def __dlpack__(self, max_version: tuple[int, int] | None = None, **_: Any) -> Any:
        name = VERSIONED if max_version else PLAIN
        managed = make("clb_dlpack_export" + SUFFIX[name], self.handle, HOST)
        return PYTHON.PyCapsule_New(managed, name, None)

    def __str__(self) -> str:
        text = make("clb_tensor_format", self.handle)
        copy = ctypes.string_at(text).decode()
        LIBRARY.clb_text_release(text)
        return copy

    def named(self, *names: str | None) -> "Tensor":
        array = (c_char_p * len(names))(*(name.encode() if name else None for name in names))
        return Tensor(make("clb_rename", self.handle, c_size_t(len(names)), array))

    def assign(self, source: str, *operands: "Tensor") -> None:
        array = (Operand * len(operands))(*(Operand(1, t.handle) for t in operands))
        call("clb_eval_into", self.handle, source.encode(), c_size_t(len(operands)), array)


def open_context(selector: bytes | None) -> c_void_p:
    return make("clb_context_create", selector, None)


def from_dlpack(context: c_void_p, array: Any, versioned: bool = True) -> Tensor:
    """Takes the versioned struct if it is asked for and the producer has it."""
    try:
        capsule = py_object(array.__dlpack__(max_version=(1, 0) if versioned else None))
    except TypeError:
        capsule = py_object(array.__dlpack__())
    name = PYTHON.PyCapsule_GetName(capsule)
    managed = c_void_p(PYTHON.PyCapsule_GetPointer(capsule, name))
    tensor = Tensor(make("clb_dlpack_import" + SUFFIX[name], context, managed))
    PYTHON.PyCapsule_SetName(capsule, USED[name])
    return tensor
