"""DLPack against real NumPy."""

import os
import unittest
import weakref

import numpy as np
from binding import Context, Library

LIBRARY = Library(os.environ["CLB_LIBRARY"])
REFERENCE = Context(LIBRARY, "ref")
VERSION = np.lib.NumpyVersion(np.__version__)


class Exchange(unittest.TestCase):
    def test_every_dtype_and_kind_of_view_makes_a_round_trip(self) -> None:
        codes = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
        for code in codes + (["b1"] if VERSION >= "1.25.0" else []):
            x = np.arange(24).reshape(2, 3, 4).astype(code)
            for view in (x, x.T, x[::-1, 1:, ::-3], x[1, 2, 3, ...], x[:, :0], x[:, None, 1]):
                for versioned in (False, True):
                    back = np.from_dlpack(REFERENCE.from_dlpack(view, versioned))
                    np.testing.assert_array_equal(back, view, strict=True)

    def test_a_kernel_writes_into_numpys_memory(self) -> None:
        context = Context(LIBRARY, None)
        x = np.arange(12, dtype=np.float32).reshape(3, 4)
        bias = np.array([10, 20], np.float32)
        expected = x.copy()
        expected[:, 1::2] += bias
        columns = context.from_dlpack(x[:, 1::2])
        columns.assign("x, b -> x + b", columns, context.from_dlpack(bias))
        del columns
        np.testing.assert_array_equal(x, expected)

    def test_an_array_lives_exactly_as_long_as_its_tensor(self) -> None:
        array = np.ones(3)
        alive = weakref.ref(array)
        tensor = REFERENCE.from_dlpack(array)
        del array
        self.assertIsNotNone(alive())
        del tensor
        self.assertIsNone(alive())

    def test_complex_numbers_are_refused(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "type code 5"):
            REFERENCE.from_dlpack(np.ones(2, np.complex64))

    @unittest.skipIf(VERSION < "2.1.0", "this NumPy cannot export a read-only array")
    def test_a_read_only_array_is_not_written(self) -> None:
        array = np.ones(2)
        array.flags.writeable = False
        tensor = REFERENCE.from_dlpack(array)
        with self.assertRaisesRegex(RuntimeError, "read-only"):
            tensor.assign("x -> x + 1", tensor)


if __name__ == "__main__":
    unittest.main()
