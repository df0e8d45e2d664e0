"""The safetensors format in a few lines, for tests that have only NumPy."""

import json
from pathlib import Path

import numpy as np


def dtype_name(dtype):
    return "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{8 * dtype.itemsize}"


DTYPES = {dtype_name(np.dtype(code)): np.dtype(code) for code in "?BHIQbhiqefd"}


def save(path, arrays):
    header, data = {}, b""
    for key, array in arrays.items():
        header[key] = {
            "dtype": dtype_name(array.dtype),
            "shape": array.shape,
            "data_offsets": [len(data), len(data) + array.nbytes],
        }
        data += array.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def load(path):
    """Also insists that every tensor is aligned in the file, as readers that map it need."""
    content = Path(path).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    arrays = {}
    for key, entry in json.loads(content[8:start]).items():
        begin, end = (start + offset for offset in entry["data_offsets"])
        arrays[key] = np.frombuffer(content[begin:end], DTYPES[entry["dtype"]]).reshape(
            entry["shape"]
        )
        assert begin % arrays[key].itemsize == 0, key
    assert start + sum(array.nbytes for array in arrays.values()) == len(content)
    return arrays
