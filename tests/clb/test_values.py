"""What the command and NumPy print can be pasted back as a value."""

import unittest
from pathlib import Path

import numpy as np
from harness import CommandTest

CODES = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
SHAPES = [(), (0,), (1,), (40,), (0, 3), (2, 0, 1), (2, 3, 2)]


def samples(code: str) -> list[np.ndarray]:
    """Arrays of one dtype, whose elements print exactly."""
    dtype = np.dtype(code)
    if dtype.kind == "f":
        elements = [1.5, -0.0, np.inf, -2.25, np.nan, 1024, -np.inf]
    elif dtype.kind == "b":
        elements = [True, False, False]
    else:
        elements = [np.iinfo(dtype).max, np.iinfo(dtype).min, 7]
    return [np.resize(np.array(elements, dtype), shape) for shape in SHAPES]


class Pasting(CommandTest):
    def assert_values(self, texts: list[str], arrays: list[np.ndarray]) -> None:
        names = [f"x{i}" for i in range(len(texts))]
        words = [
            word for x, text in zip(names, texts, strict=True) for word in (f"{x}={text}", "-o", x)
        ]
        self.clb("eval", ", ".join(names), *words)
        for name, text, array in zip(names, texts, arrays, strict=True):
            found = np.load(name)
            self.assertEqual((found.dtype, found.shape), (array.dtype, array.shape), text)
            self.assertEqual(found.tobytes(), array.tobytes(), text)

    def printed(self, formula: str, *arrays: np.ndarray) -> list[str]:
        for i, array in enumerate(arrays):
            np.save(f"a{i}.npy", array)
        results = ", ".join(formula.format(f"a{i}") for i in range(len(arrays)))
        text = self.clb("eval", results, *(f"a{i}=a{i}.npy" for i in range(len(arrays)))).stdout
        return ["tensor(" + part for part in text.split("tensor(")[1:]]

    def test_the_commands_own_output_gives_the_same_tensor(self) -> None:
        for code in CODES:
            self.assert_values(self.printed("{}", *samples(code)), samples(code))

    def test_bfloat16_and_names_print_the_same_again(self) -> None:
        texts = self.printed("bfloat16({})", *samples("f4"))
        texts += self.printed("{}.refine_names('N', ...)", *samples("i2")[1:])
        self.assertIn("names=('N', None, None)", texts[-1])
        for text in texts:
            self.assertEqual(self.clb("eval", "x", f"x={text}").stdout, text)

    def test_numpys_repr_gives_the_same_array(self) -> None:
        for code in CODES:
            self.assert_values([repr(array) for array in samples(code)], samples(code))

    def test_numpys_print_gives_a_list(self) -> None:
        arrays = [array for code in ("b1", "i8", "f4") for array in samples(code) if array.size]
        self.assert_values([str(array) for array in arrays], arrays)

    def test_a_shortened_value_is_refused_as_such(self) -> None:
        large = np.arange(2000).reshape(40, 50)
        for text in [repr(large), str(large), *self.printed("{}", large)]:
            self.refuses(2, "shortened with '...'", "eval", "x", f"x={text}")

    def test_a_stray_character_is_named(self) -> None:
        self.refuses(2, "U+2212 (a Unicode minus: write '-')", "eval", "x", "x=\u22121.5")
        self.refuses(2, "U+2013 (a dash", "eval", "x", "x=1", "\u2013o", "y.npy")

    def test_a_file_that_only_resembles_a_value_is_read(self) -> None:
        self.assertEqual(self.clb("eval", "x", "x=2024_01").stdout, "tensor(202401)\n")
        np.save("a.npy", [5])
        for name in ("2024_01", "array(1)", "1,5"):
            Path(name).symlink_to("a.npy")
            self.assertEqual(self.clb("eval", "x", f"x={name}").stdout, "tensor([5])\n")


if __name__ == "__main__":
    unittest.main()
