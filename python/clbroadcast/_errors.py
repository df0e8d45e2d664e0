"""The library's failures as exceptions. Each is an `Error`, and one of Python's own kinds too."""

import re


class Error(Exception):
    """A failure of the library. `status` names it as C does, such as "CLB_ERROR_SHAPE"."""

    status = ""


class InvalidValue(Error, ValueError):
    """Shapes do not fit, a text is malformed, or a limit is passed."""


class InvalidType(Error, TypeError):
    """A dtype or the kind of an argument does not suit the function."""


class InvalidIndex(Error, IndexError):
    """An index or a dimension is out of range."""


class Unsupported(Error, NotImplementedError):
    """The call is valid in PyTorch, but beyond this library or this device."""


class OutOfMemory(Error, MemoryError):
    """The host or the device lacks memory."""


class FileError(Error, OSError):
    """A file cannot be read or written, or is damaged."""


class DeviceError(Error, RuntimeError):
    """There is no such device, or its driver has failed."""


_CLASSES: dict[str, type[Error]] = {
    "CLB_ERROR_DTYPE": InvalidType,
    "CLB_ERROR_UNSUPPORTED": Unsupported,
    "CLB_ERROR_NO_DEVICE": DeviceError,
    "CLB_ERROR_NO_MEMORY": OutOfMemory,
    "CLB_ERROR_COMPILE": DeviceError,
    "CLB_ERROR_DEVICE": DeviceError,
    "CLB_ERROR_IO": FileError,
}
# C has one status for shapes and indices, so only the words tell them apart.
_ABOUT_AN_INDEX = re.compile(r"out of range|too many indices|cannot index")
_PLACE = re.compile(r"^(line \d+, )?column \d+: |\n    .*\n *\^$")


def _make(kind: type[Error], status: str, message: str) -> Error:
    error = kind(message)
    error.status = status
    return error


def from_status(status: str, message: bytes) -> Error:
    """The extension calls this for every failure."""
    text = message.decode(errors="replace")
    if status == "CLB_ERROR_SHAPE" and _ABOUT_AN_INDEX.search(text):
        return _make(InvalidIndex, status, text)
    return _make(_CLASSES.get(status, InvalidValue), status, text)


def has_place(error: Error) -> bool:
    """Whether a text was refused at one of its lines, and so before any of it ran."""
    return _PLACE.match(str(error)) is not None


def without_place(error: Error) -> Error:
    """The error of a text that the user never saw, where bad syntax means bad arguments."""
    kind = InvalidType if error.status == "CLB_ERROR_SYNTAX" else type(error)
    return _make(kind, error.status, _PLACE.sub("", str(error)))
