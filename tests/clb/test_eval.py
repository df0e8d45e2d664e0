"""clb eval, grad and explain give the right answers."""

import json
import unittest
from pathlib import Path

import numpy as np
from harness import CommandTest


class OnTheDevice(CommandTest):
    device = None

    def test_a_row_plus_a_column(self) -> None:
        done = self.clb("eval", "a + b", "a=[[1,2,3]]", "b=[[4],[5]]", "--check")
        self.assertEqual(done.stdout, "tensor([[5, 6, 7],\n        [6, 7, 8]])\n")
        self.assertRegex(done.stderr, r"check passed: \d+ values from .+ agree with the reference")

    def test_a_batch_of_images_is_one_kernel_and_agrees_with_numpy(self) -> None:
        random = np.random.default_rng(1)
        x = random.standard_normal((64, 3, 256, 256), np.float32)
        w = random.standard_normal((3, 1, 1), np.float32)
        np.save("x.npy", x)
        np.save("w.npy", w)
        job = ["sigmoid(x*w + b)", "x=x.npy", "w=w.npy", "b=0.5"]
        self.clb("eval", *job, "-o", "y.npy", "--check")
        y = np.load("y.npy")
        self.assertEqual(y.dtype, np.float32)
        np.testing.assert_allclose(y, 1 / (1 + np.exp(-(x * w + np.float32(0.5)))), rtol=2e-6)
        source = self.clb("explain", *job, "--source").stdout
        self.assertEqual(source.count("---- kernel source ----"), 1)

    def test_a_result_too_large_to_hold_is_refused_with_advice(self) -> None:
        np.save("x.npy", np.ones(20000, np.float32))
        cube = "x[:, None, None] + x[:, None] + x"
        self.refuses(1, "use -o", "eval", cube, "x=x.npy")

    def test_devices_lists_what_select_picks(self) -> None:
        listing = json.loads(self.clb("devices", "--json").stdout)
        best = next(d for d in listing["devices"] if d["selector"] == listing["auto"])
        self.assertGreater(best["max_buffer_bytes"], 0)
        line = f"{best['selector']:5} {best['name']}"
        self.assertIn(f"{line} (index {best['index']}, picked by auto)", self.clb("devices").stdout)
        self.assertEqual(self.clb("select", "auto").stdout.splitlines()[0], line)

    def test_the_cache_fills_and_empties(self) -> None:
        self.env["XDG_CACHE_HOME"] = str(Path.cwd())
        del self.env["CLB_CACHE"]
        self.clb("eval", "a + b", "a=[[1,2,3]]", "b=[[4],[5]]")
        info = self.clb("cache", "info").stdout
        self.assertIn(str(Path.cwd() / "clbroadcast"), info)
        self.assertRegex(info, "entries: [1-9]")
        self.assertRegex(self.clb("cache", "clear").stdout, "removed [1-9]")
        self.assertIn("entries: 0", self.clb("cache", "info").stdout)


class Operands(CommandTest):
    def prints(self, expected: str, *words: str) -> None:
        self.assertEqual(self.clb(*words).stdout, expected + "\n")

    def test_they_bind_by_name_also_under_a_header(self) -> None:
        self.prints("tensor([4])", "eval", "a, b -> a - b", "b=1", "a=[5]")

    def test_a_number_does_not_widen_a_tensor(self) -> None:
        self.prints("tensor([4], dtype=torch.uint8)", "eval", "x + n", "x=uint8:[250]", "n=10")

    def test_a_number_keeps_double_precision(self) -> None:
        self.prints("tensor([True])", "eval", "x == n", "x=float64:[0.1]", "n=0.1")

    def test_only_numbers_become_tensors(self) -> None:
        self.prints("tensor(3.5000)\ntensor(4)", "eval", "a + b, a * a", "a=2", "b=1.5")
        self.prints("tensor(3)", "eval", "1 + 2")

    def test_an_expression_may_follow_two_dashes(self) -> None:
        self.prints("tensor([-1])", "eval", "--device=ref", "--", "-x", "x=[1]")

    def test_a_seed_repeats_the_draws_and_no_seed_does_not(self) -> None:
        words = ["randint(2**40, (3,)) + x", "x=[0]"]
        first = self.clb("eval", *words, "--seed", "7").stdout
        self.assertEqual(self.clb("eval", *words, "--seed=7", "--check").stdout, first)
        self.assertEqual(self.clb("eval", *words, "--seed=7", "--max-memory=1M").stdout, first)
        others = [self.clb("eval", *words, *more).stdout for more in ([], [], ["--seed=8"])]
        self.assertEqual(len({first, *others}), 4)
        words = ["x * rand(2)", "x=[1.0, 1.0]", "--seed=7"]
        self.assertEqual(
            self.clb("grad", *words, "--wrt=x").stdout, self.clb("eval", *words).stdout
        )
        for seed in ("-1", "1.5", str(2**64)):
            self.refuses(2, "--seed takes an integer", "eval", "1", f"--seed={seed}")

    def test_strict_has_two_levels(self) -> None:
        self.refuses(1, "strict", "eval", "a - b", "a=[[1],[2]]", "b=[1,2]", "--strict")
        bias = ["eval", "a - b", "a=[[1,2]]", "b=[1,1]"]
        self.prints("tensor([[0, 1]])", *bias, "--strict")
        self.refuses(1, "strict", *bias, "--strict=all")

    def test_a_clash_names_both_shapes(self) -> None:
        self.refuses(1, "(2,) with (3,)", "eval", "a + b", "a=[1,2]", "b=[1,2,3]")

    def test_gradients_come_in_the_order_asked_for(self) -> None:
        job = ["grad", "x*w + b", "x=[[1.,2],[3,4]]", "w=[.5,2]", "b=1.0"]
        self.prints("tensor(4.)\ntensor([4., 6.])", *job, "--wrt", "b,w")
        self.clb(*job, "--wrt", "x", "--wrt", "w", "-o", "dx.npy", "-o", "dw.npy")
        np.testing.assert_array_equal(np.load("dx.npy"), [[0.5, 2], [0.5, 2]])
        np.testing.assert_array_equal(np.load("dw.npy"), [4, 6])

    def test_a_number_keeps_its_digits_when_it_gets_a_gradient_beside_float64(self) -> None:
        self.clb(
            "grad", "x*b", "x=float64:[3]", "b=0.1", "--wrt=x,b", "-o", "dx.npy", "-o", "db.npy"
        )
        self.assertEqual((np.load("dx.npy").item(), np.load("db.npy").item()), (0.1, 3))

    def test_explain_takes_shapes_of_any_size(self) -> None:
        text = self.clb("explain", "x + b", "x=int8:(1000000,1000000)", "b=int8:(1000000,1)").stdout
        self.assertIn("1000000", text)
        self.refuses(1, "(3, 2)", "explain", "a + b", "a=float32:(3,2)", "b=float32:(4,3)")


if __name__ == "__main__":
    unittest.main()
