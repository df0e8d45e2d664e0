"""The safetensors format in a few lines, for tests that have only NumPy."""

import json
from pathlib import Path

import numpy as np


def dtype_name(dtype):
    return "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{8 * dtype.itemsize}"


DTYPES = {dtype_name(np.dtype(code)): np.dtype(code) for code in "?BHIQbhiqefd"}


def save_raw(path, members, metadata=None):
    """Each member is a dtype's name, a shape and bytes."""
    header, data = {"__metadata__": metadata} if metadata else {}, b""
    for key, (dtype, shape, content) in members.items():
        offsets = [len(data), len(data) + len(content)]
        header[key] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += content
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def save(path, arrays):
    save_raw(path, {key: (dtype_name(x.dtype), x.shape, x.tobytes()) for key, x in arrays.items()})


def load_raw(path):
    """The members, where each starts in the file, and the metadata."""
    content = Path(path).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header, members, offsets = json.loads(content[8:start]), {}, {}
    metadata = header.pop("__metadata__", None)
    for key, entry in header.items():
        offsets[key], end = (start + offset for offset in entry["data_offsets"])
        members[key] = (entry["dtype"], entry["shape"], content[offsets[key] : end])
    assert start + sum(len(data) for _, _, data in members.values()) == len(content)
    return members, offsets, metadata


def load(path):
    """Also insists that every tensor is aligned in the file, as readers that map it need."""
    members, offsets, _ = load_raw(path)
    arrays = {}
    for key, (dtype, shape, data) in members.items():
        arrays[key] = np.frombuffer(data, DTYPES[dtype]).reshape(shape)
        assert offsets[key] % arrays[key].itemsize == 0, key
    return arrays
