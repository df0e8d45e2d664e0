"""A text means what Python and PyTorch make of it, or is refused. Python itself is the judge."""

import contextlib
import functools
import itertools
import math
import random
import struct
import textwrap
import warnings

import clbroadcast as clb
import numpy as np
import pytest
import torch

MODULES = {"torch": torch, "math": math, "itertools": itertools, "functools": functools, "np": np}
REFUSALS = (ValueError, TypeError, NotImplementedError)


def as_def(body, *parameters):
    """A body of one line is returned. In a longer one, ` | ` stands for a line break."""
    *lines, last = body.split(" | ")
    block = textwrap.indent("\n".join([*lines, f"return {last}"]), " ")
    return f"def f({', '.join(parameters)}):\n{block}\n"


def python_gives(text, **operands):
    scope = dict(MODULES)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(text, scope)
        return scope["f"](**operands)


def check_plain(body):
    want = python_gives(as_def(body))
    clb.evaluate(f"{as_def(body)}assert f() == {want!r}, f'gave {{f()!r}}'\nv", v=clb.ones(1))


ITERATORS = [
    "xs = [1, 2, 3] | for i, x in enumerate(xs): |  xs[-1] += x | xs",
    "xs = [1] | for x, y in zip(xs, range(4)): |  xs.append(x + y) | xs",
    "xs = [1, 2, 3] | out = [] | for x in reversed(xs): |  xs[0] = 9 |  out.append(x) | out",
    "xs = [1, 2, 3, 4] | [xs.pop() + x for x in reversed(xs)]",
    "xs = [1, 2] | r = reversed(xs) | xs.pop() | list(r)",
    "k = 1 | g = (x * k for x in [1, 2]) | k = 5 | list(g)",
    "xs = [1, 2] | g = (x for x in xs) | xs = [7] | list(g)",
    "ys = [1] | g = (x + y for x in [10] for y in ys) | ys = [2, 3] | list(g)",
    "xs = [1, 2] | m = map(abs, xs) | xs.append(-3) | list(m), list(m)",
    "xs = [0, 1] | f = filter(None, xs) | xs[0] = 4 | list(f)",
    "its = [zip('ab', [1, 2])] | list(its[0]), list(its[0])",
    "d = {'z': enumerate('ab', 3)} | list(d['z']), list(d['z'])",
    "it = iter(range(6)) | list(zip(it, it))",
    "it = iter(range(5)) | list(zip(it, 'ab')), list(it)",
    "it = iter(range(5)) | list(zip('ab', it)), next(it), next(iter([]), 'none')",
    "it = iter([1, 2, 3, 4]) | for x in it: |  if x == 2: break | list(it)",
    "it = iter([1, 2, 3]) | 2 in it, list(it)",
    "xs = [1] | it = iter(xs) | list(it) | xs.append(2) | list(it)",
    "g = (x for x in [0, 1, 2]) | any(g), list(g)",
    "seen = [] | all(seen.append(x) for x in [1, 2]) | seen",
    "bool(zip([], [])), bool(x for x in []), bool({}.keys())",
    "isinstance(zip(), (tuple, list)), isinstance({}.items(), list), isinstance(range(2), list)",
    "(x for x in [1]) == [1], range(2) == (0, 1), range(2) == [0, 1], range(2) == range(2)",
    "xs = [1] | xs.extend(xs[-1] * 2 for _ in range(3)) | xs",
    "xs = [1] | xs += (len(xs) for _ in range(3)) | xs",
    "xs = [1, 2, 3] | xs[1:2] = reversed(xs) | xs",
    "xs = [1, 2, 3, 4] | xs[1:3] = [] | xs[9:] = [5] | xs[:0] = xs | xs",
    "p = itertools.product([1, 2], repeat=2) | list(p), list(p)",
    "list(itertools.product(iter([1, 2]), (x for x in 'ab'), repeat=2))",
    "c = itertools.combinations(range(5), 3) | next(c), list(c), list(c)",
    "len(list(itertools.combinations(range(40), 39)))",
    "xs = [1, 2] | functools.reduce(lambda a, b: xs.append(b) or a + b if a < 9 else a, xs)",
    "d = {'a': 1} | vs, ks, ps = d.values(), d.keys(), d.items() | d['a'] = 3 | d['b'] = 4 | "
    "sum(vs), len(ks), list(ps), 'b' in ks, 4 in vs, ('a', 3) in ps",
    "d = {'a': 1, 'b': 2} | for k, v in d.items(): |  d['b'] += v | d['b']",
    "d = {'a': 1, 'b': 2} | list(reversed(d)), list(reversed(d.items())), max(d), min('ba')",
    "d = {0: 1} | d.update((i + 1, d[i] * 2) for i in range(3)) | list(d.values())",
    "list({1: 'a', 1.0: 'b', True: 'c', (1, 'x'): 'd', (1.0, 'x'): 'e', None: 0, 0.5: 1}.items())",
    "list(dict(entries=1).items()), list(dict(['ab'], c=2).items())",
    "[f() for f in [lambda: i for i in range(3)]], [f() for f in [lambda i=i: i for i in (1, 2)]]",
    "i = 7 | g = lambda: i | [g() for i in range(2)], i",
    "x = [[1, 2], [3]] | [x for x in x for x in x]",
    "[(x for x in [1])][0] == [1], [[y for y in x] for x in ['ab']]",
    "a, *b = map(abs, [-1, -2, -3]) | a, b",
    "sorted([(1, 'b'), (0, 'c'), (1, 'a'), (0, 'a')], key=lambda p: p[0], reverse=True)",
    "sorted(i * 7 % 31 for i in range(50)), max((len(s) for s in ['a', 'bcd']), default=0)",
    "math.sin == torch.sin, float == torch.float64, isinstance((1, 2), torch.Size)",
]

STRINGS = [
    r"f'{7:03d}', f'{-7:04d}', f'{7:+d}', f'{7: d}', f'{7:<3}.', f'{7:*^4}', f'{-7:=5}'",
    r"f'{2.5:.2f}', f'{-2.5:08.3f}', f'{1234.5:.2e}', f'{1e-5:g}', f'{0.256:.1%}', f'{3:.1f}'",
    r"f'{0.1:6}', f'{-0.0:+}', f'{math.inf:+f}', f'{-math.nan:f}', f'{True:5}', f'{True}'",
    r"s = 'abc' | f'{s:5}.', f'{s:>5}', f'{s:.2}', f'{s!r}', f'{s!s:^6}', f'{s!r:>6}', f'{s:05}'",
    r"n, w = 5, 3 | f'{n:0{w}d}', f'{n:{w}.{w - 2}f}', f'{n=}', f'{n + 1 = :02}', f'{{{n}}}'",
    r"s = 'a' | f'{s=}', f'{s=:2}', f'{s=!s}', f'{None}', f'{[s, 1.5, (2,)]}', f'{1 != 2}'",
    r"str(0.1 + 0.2), str(1 / 3), str(1e15), str(1e16), str(1e-4), str(1e-5), str(100.0)",
    r"len('\n'), len('a\tb'), len('\\'), len('\''), len(r'\n'), len('\d'), len(f'\n{1}\\')",
    r"'\x41' == 'A', '\101' == 'A', '\u0041' == 'A', '\t' == 't', '\t' < ' '",
    "len('a\\\nb')",
    r"'a\tb \n c'.split(), 'a,,b'.split(','), 'a' 'b' f'{1}', '-'.join(str(i) for i in (1, 2))",
]


@pytest.mark.parametrize("body", ITERATORS + STRINGS)
def test_plain_values_are_pythons(body):
    check_plain(body)


@pytest.mark.parametrize(
    "body",
    [
        "[(i.bits, i.eps, i.max, i.min, i.tiny, i.resolution) for i in "
        "map(torch.finfo, (torch.half, torch.bfloat16, torch.float, torch.double))]",
        "[(i.bits, i.max, i.min) for i in "
        "map(torch.iinfo, (torch.int8, torch.uint8, torch.int, torch.long, torch.uint64))]",
        "x = torch.ones(2, dtype=torch.uint8) | [str(torch.result_type(a, b)) for a in (x, x[0]) "
        "for b in (-300, 0.5, True, x[0].long(), x.half()[:1])]",
        "math.comb(60, 30), math.comb(2, 3), math.factorial(0), math.gcd(-12, 18), divmod(-7, 2)",
        "xs = [1, 2] | xs.insert(-1, 5) | xs.insert(9, 6) | xs.insert(-9, 7) | xs",
        "'a.b.'.count('.'), 'a.b.'.replace('.', '::')",
    ],
)
def test_the_librarys_plain_functions_agree(body):
    check_plain(body)


def test_floats_are_spelt_as_in_python():
    rng = random.Random(0)
    values = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(200)]
    values += [round(rng.uniform(-9, 9), rng.randrange(9)) * 10.0**n for n in range(-9, 22)]
    check_plain(f"[str(x) for x in {[x for x in values if math.isfinite(x)]}]")


def test_random_formats_are_pythons():
    rng = random.Random(1)
    fields = []
    while len(fields) < 300:
        value = rng.choice([0, 7, -120, 2**63, True, 0.0, -0.0, 2.5, -1e-7, 1e22, 1e999, "", "-ab"])
        parts = ["< > ^ = 0< *^ 0=", "+ -", "0", "1 6 12", ".0 .2 .11", "d e f g % s"]
        spec = "".join(rng.choice(part.split()) for part in parts if rng.random() < 0.5)
        with contextlib.suppress(ValueError):
            format(value, spec)
            if "." not in spec or not spec[-1].isdigit() or isinstance(value, str):
                fields.append('f"{' + repr(value).replace("inf", "math.inf") + ":" + spec + '}"')
    check_plain(f"[{', '.join(fields)}]")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{'1,000': v}[f'{1000:,}']", "cannot be the key"),
        ("v * (f'{255:x}' == 'ff')", "only be a message"),
        ("v * len(str(v))", "only be a message"),
        ("v * len(f'{v.shape[:1]}')", "only be a message"),
        ("v * len('a' + str(range(3)))", "only be a message"),
        ("v * len(str(10**30))", "only be a message"),
        (r"v * len('\xe9')", "only be a message"),
        ("v * len('''\u00e9''')", "only be a message"),
        ("v * str(v).count('1')", "only be a message"),
        ("v * len('%02d' % 1)", "write an f-string"),
        ("v * len('{}'.format(1))", "unknown function 'format'"),
        ("d = {1: 2} | for k in d: |  d[k + 1] = 0 | v", "changed its size"),
        ("v * len(zip([1], [2]))", "not an iterator"),
        ("v * len(list(zip([1], [2, 3], strict=True)))", "differ in length"),
        ("g = (next(g) for _ in [1, 2]) | v * next(g)", "its own items"),
        ("v * sorted([1, math.nan, 0])[0]", "NaN"),
        ("from math import remainder | v * remainder(5, 3)", "lacks what was imported"),
        ("from numpy import * | v", "the names to import"),
        ("float(m)", r"x\.float\(\)"),
        ("int(m)", r"x\.long\(\)"),
        ("math.exp(m)", "torch in place of math"),
        ("v * m.is_contiguous(memory_format=torch.channels_last)", "only torch.contiguous_format"),
        ("v * (math.nan in [math.nan])", "math.isnan"),
        ("2 ** int(v)", "depends on the sign"),
        ("sum(m)", "could be Python's"),
        ("max(m)", "could be Python's"),
        ("[min(x) for x in [m]]", "could be Python's"),
        ("list(map(sum, [m]))", "could be Python's"),
        ("sum(v, -1)", "could be Python's"),
        ("m[[[0, 1], [1, 0]]]", r"write x\[a, b\]"),
        ("m[[v.long(), v.long()]]", r"write x\[a, b\]"),
        ("m[[range(2), range(2)]]", r"write x\[a, b\]"),
    ],
)
def test_what_could_differ_is_refused(body, cause):
    with pytest.raises(REFUSALS, match=cause):
        clb.evaluate(as_def(body, "v", "m"), v=clb.ones(1), m=clb.ones(2, 2))


def test_any_value_can_be_in_a_message():
    text = (
        'def f(v):\n """\\xi \u00e9"""\n print(f"{v:.3f}")\n s = f"{v.shape}"\n assert 0, "is " + s'
    )
    with pytest.raises(ValueError, match=r"is \(3,\)"):
        clb.evaluate(text, v=clb.ones(3))


TENSORS = {
    "d": torch.tensor([[0.1]], dtype=torch.float64),
    "big": torch.tensor(2**40 + 3),
    "k": torch.tensor([1], dtype=torch.int8),
    "x": torch.tensor([[1.5, -2.0], [3.0, 4.0]]),
    "h": torch.tensor([1.0, 3.0], dtype=torch.float16),
    "u": torch.tensor([3, 200, 100], dtype=torch.uint8),
}


@pytest.mark.parametrize(
    "body",
    [
        "x.double() * float(d)",
        "x.double() + (1 - float(d)) / 3",
        "x.double() * math.sqrt(x[1, 0])",
        "x.double() + math.log(big, x[1, 0]) + math.hypot(d, k)",
        "k.long() + int(big) * 2",
        "k.double() * (int(big) / 7)",
        "k.double() * float(big) + int(k) ** -1",
        "x * float(d)",
        "h * float(d)",
        "h[0] * float(d)",
        "u * float(d)",
        "u[0] + int(k)",
        "u < int(k) + 150",
        "u[0] * (bool(k) + bool(big))",
        "u * math.floor(x[0, 0]) + round(float(d))",
        "x ** float(k + 1)",
        "x.clamp(max=float(d))",
        "torch.where(x > 0, float(d), 0)",
        "torch.full((2,), float(d))",
        "torch.tensor([float(d), int(k)])",
        "x[int(k)]",
        "s = t = float(d) | s += 1 | x * t + s",
        "s = float(d) | s += x | s",
        "x * isinstance(float(d), float) + torch.is_tensor(int(k))",
        "sum(u)",
        "sum(u > 50)",
        "max(h) + min(h)",
        "sum(x.unbind())",
        "torch.sum(x) + x.max()",
        "y = h.clone() | sum(y.add_(1) for _ in range(3))",
        "reversed(x)",
        "y = x.clone() | for row in reversed(y): |  row += 1 | y",
        "x[range(2)]",
        "x[range(2), [1, 0]]",
        "y = x.clone() | y[range(2)] = 0 | y",
        "torch.tensor(range(3))",
        "np.sqrt(h.float())",
    ],
)
def test_tensors_are_pytorchs(body):
    text = as_def(body, *TENSORS)
    got = clb.evaluate(text, **{name: clb.tensor(value) for name, value in TENSORS.items()})
    want = python_gives(text, **TENSORS)
    exact = {"rtol": 1e-14, "atol": 0} if want.dtype == torch.float64 else {}
    torch.testing.assert_close(torch.from_dlpack(got), want, **exact)


def test_bool_is_a_cast_where_it_cannot_be_pythons():
    assert clb.evaluate("bool(x)", x=clb.ones(1, 1)).tolist() == [[True]]
    assert clb.evaluate(as_def("bool(x)", "x"), x=clb.tensor([0.0, 2.0])).tolist() == [False, True]


def test_a_formula_has_pytorchs_sum():
    assert clb.evaluate("sum(x) + max(x), sum(x, 1)[0]", x=clb.ones(2, 3))[0].item() == 7


def test_sizes_that_quadratic_work_could_not_finish():
    n = 50000
    check_plain(f"d = {{i * 4096: i for i in range({n})}} | sum(d[k] for k in d if k in d)")
    check_plain(f"d = {{(i, str(i)): i for i in range({n})}} | sum(v for k, v in d.items())")
    check_plain(f"sorted(range({n}), key=lambda i: -i)[:3]")
    check_plain(f"xs = [0] * {n} | for i in range({n}): |  xs[i : i + 1] = [i] | xs[-1]")
    assert clb.evaluate(f"torch.tensor(range({n})).sum() + v", v=clb.tensor(0)) == sum(range(n))


def test_a_number_from_a_tensor_is_compared_exactly():
    u, n = clb.tensor(TENSORS["u"]), clb.tensor(300)
    assert clb.evaluate("u < int(n)", u=u, n=n).tolist() == [True] * 3


@pytest.mark.parametrize("n", [16, 700])
def test_long_literals_have_their_values_and_few_kernels(n, device):
    rng = random.Random(n)
    data = [[rng.randrange(4), rng.randrange(4)] for _ in range(n)]
    before = clb.stats(device)["kernels_compiled"]
    got = clb.evaluate(f"torch.tensor({data}) + v", v=clb.tensor(1, device=device))
    assert got.tolist() == [[a + 1, b + 1] for a, b in data]
    assert clb.stats(device)["kernels_compiled"] - before <= 5


@pytest.mark.parametrize("count", [1, 32, 33, 65])
def test_a_literal_of_any_length(count):
    values = [i * i for i in range(count)]
    assert clb.evaluate(f"torch.tensor({values})").tolist() == values


@pytest.mark.parametrize("ends", [(-50, 70, 361), (900, -300, 8401), (-(10**9), -999999252, 540)])
def test_spaced_integers_round_as_in_pytorch(ends):
    want = torch.linspace(*ends, dtype=torch.int64).tolist()
    assert clb.linspace(*ends, dtype=clb.int64).tolist() == want
