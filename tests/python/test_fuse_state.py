"""A fused function gives what the plain one would, whatever it reads and keeps outside itself."""

import collections
import copy
import dataclasses
import functools
import gc
import pickle
import sys
import textwrap
import types
import weakref

import clbroadcast as clb
import numpy as np
import pytest
from clbroadcast import _program

PRELUDE = """
import clbroadcast as clb, numpy as np
import collections, contextvars, dataclasses, enum, functools, itertools, logging, operator, os
import random, threading, time, types, weakref
class Box:
    def __init__(self, **fields): vars(self).update(fields)
x = clb.tensor([1.0, -2, 3])
w = clb.tensor([2.0, 4, 8])
"""

# Each script defines f, and changes something at each `>>>`.
CHANGES = """
f = lambda x: x * w >>> w = w + 1 >>> w = w[:1] >>> w = w.long() >>> w = 3 >>> w = np.ones(3)
---
k = 0.0; f = lambda x: 1 / (x * k) >>> k = -0.0 >>> k = 2 >>> k = True
---
def g(x): return x + k
k = 1; f = lambda x: g(x) * 2 >>> k = 5 >>> g = lambda x: x - k
>>> g.__code__ = (lambda x: x).__code__
---
def make():
    k = 1
    def put(v):
        nonlocal k
        k = v
    return put, lambda x: sum([x * k for _ in range(2)])
put, f = make() >>> put(4) >>> put(w)
---
def g(x, k=[1], *, j=2): return x * k[0] + j
f = lambda x: g(x) >>> g.__defaults__[0][0] = 3 >>> g.__kwdefaults__["j"] = 7
---
p = {"a": [w, (w * 2, 1.5)]}; f = lambda x: x * p["a"][0] + p["a"][-1][0] * p["a"][1][1]
>>> p["a"][0] = -w >>> p = {"a": [w, (w, 2.5)]} >>> p["a"].append((x, 0))
---
p = {}; f = lambda x: x * p.get("k", 1) + len(p) >>> p["k"] = 3 >>> p["j"] = 0 >>> del p["k"]
---
s = {1}; q = collections.deque([w]); f = lambda x: sum(q) * x * (2 in s) + q[0]
>>> s.add(2) >>> q.appendleft(x)
---
a = np.ones(3, "f4"); f = lambda x: x * a + float(a.sum()) >>> a[1] = 5 >>> a = a * 2
---
a = np.array([0, 1]); f = lambda x: x[a[::-1]] >>> a[0] = 2
---
a = np.zeros(9 << 20, "f4"); f = lambda x: x + a[-3:] >>> a[-1] = 1
---
class A:
    k = 1
    def __call__(self, x): return x * self.k + self.j
    @property
    def j(self): return offset
class B(A): pass
m, offset = B(), 0; f = lambda x: m(x)
>>> A.k = 2 >>> B.k = 3 >>> m.k = 4 >>> offset = 9 >>> del m.k >>> B.__call__ = lambda s, x: -x
---
class S: __slots__ = ("k", "j")
m = S(); m.k = w; f = lambda x: x * m.k + getattr(m, "j", 0) >>> m.k = x >>> m.j = 2
---
m = Box(w0=w, w1=x); f = lambda x: sum(x * getattr(m, f"w{i}", 1) for i in range(3))
>>> m.w1 = w >>> m.w2 = 5
---
m = Box(a=1); f = lambda x: x * sum(vars(m).values()) >>> m.b = 2 >>> m.a = 7
---
m = Box(a=1); get = operator.attrgetter("a"); f = lambda x: x * get(m) >>> m.a = 2
---
m = Box(k=1); g = functools.partial(lambda b, x: x * b.k, m); f = lambda x: g(x) >>> m.k = 2
---
d = {"k": 1}; get = d.get; view = types.MappingProxyType(d); f = lambda x: x * get("k") + view["k"]
>>> d["k"] = 2
---
m = Box(k=1); r = weakref.ref(m); f = lambda x: x * r().k >>> m.k = 2
---
config = functools.cache(lambda: Box(k=1)); f = lambda x: x * config().k >>> config().k = 2
>>> config.cache_clear()
---
v = contextvars.ContextVar("v", default=1); t = threading.local(); t.k = 1
f = lambda x: x * v.get() + t.k >>> v.set(3) >>> t.k = 4
---
os.environ["CLB_TEST_K"] = "1"; f = lambda x: x * int(os.environ.get("CLB_TEST_K", 5))
>>> del os.environ["CLB_TEST_K"]
---
def f(x):
    import colorsys
    return x * getattr(colorsys, "k", 1)
import colorsys >>> colorsys.k = 3 >>> del colorsys.k
---
Mode = enum.Enum("Mode", "A B"); mode = Mode.A; f = lambda x: x if mode is Mode.A else -x
>>> mode = Mode.B
---
Mode = enum.Enum("Mode", {"A": [1]}); f = lambda x: x * Mode.A.value[0] >>> Mode.A.value[0] = 4
---
act = clb.relu; f = lambda x: act(x) >>> act = clb.tanh >>> act = clb.nn.functional.gelu
>>> act = clb.Tensor.exp >>> act = w.mul >>> act = w.add >>> act = x.add
---
m = Box(layers=[functools.partial(clb.add, other=1)]); f = lambda x: m.layers[0](x)
>>> m.layers[0] = functools.partial(clb.sub, other=1)
---
top = w.topk(2); f = lambda x: x * len(top.values) >>> top = (w * 2).topk(2) >>> top = w.topk(3)
---
a, b = Box(), Box(); table = {a: 1, b: 2}; c = a; f = lambda x: x * table[c] >>> c = b
---
a = b = w; f = lambda x: x * a + b >>> b = x >>> a = b
---
k = 1; f = lambda x: x * globals()["k"] >>> k = 2
---
f = lambda x: x * abs(-2) >>> abs = lambda k: k
---
r = random.Random(1); f = lambda x: x * r.random()
---
r = np.random.default_rng(1); f = lambda x: x + r.normal(size=3)
---
np.random.seed(1); f = lambda x: x + np.random.rand()
---
c = itertools.count(); f = lambda x: x * next(c)
---
import torch; torch.manual_seed(1); f = lambda x: x * clb.tensor(torch.rand(3))
---
import torch; t = torch.ones(3); f = lambda x: x * clb.tensor(t) >>> t += 1
---
n = 0
def count(): return n
def f(x):
    global n
    n += 1
    return x * count()
---
log = []
def f(x):
    log.append(1)
    return x * len(log)
---
m = Box(h=w * 0)
def f(x):
    m.h = m.h * 0.5 + x
    return m.h * 2
>>> m.h += 1
---
m = Box(turned=None)
def f(x):
    if m.turned is None:
        m.turned = w[None].T
    return x * m.turned
>>> w += 1
---
table = functools.lru_cache(4)(lambda n: clb.arange(n) * 2.0); f = lambda x: x + table(len(x))
>>> x = table(3) + 1 >>> x = x[:2] >>> table(2).add_(1)
"""


def history(script, wrap):
    scope = {}
    first, *changes = script.split(">>>")
    exec(PRELUDE + first.strip(), scope)
    function, results = wrap(scope["f"]), []
    for change in ("", *changes):
        exec(change.strip(), scope)
        results += [function(scope["x"]) for _ in range(3)]
    return [(t.dtype, t.tolist()) for t in results]


@pytest.mark.parametrize("script", CHANGES.split("---"), ids=lambda s: s.strip()[:40])
def test_a_change_outside_is_seen_at_the_next_call(script):
    assert history(script, clb.fuse) == history(script, lambda f: f)


@pytest.fixture
def traces(monkeypatch):
    """Grows by one for each trace, without the function's help."""
    made, run = [], _program.Tracer.run
    monkeypatch.setattr(_program.Tracer, "run", lambda *args: made.append(1) or run(*args))
    return made


HARMLESS = """
f = lambda x: x * w >>> w = w + 1
p = {"w": w, "step": 0}; f = lambda x: x * p["w"] >>> p = {"w": p["w"] * 2, "step": p["step"] + 1}
p = [w, w + 1]; f = lambda x: sum(x * t for t in p) >>> p = [t * 2 for t in p]
m = Box(w=w, step=0); f = lambda x: x * m.w >>> m = Box(w=m.w + 1, step=m.step + 1)
m = Box(w=w, log=[]); f = lambda x: x * getattr(m, "w") >>> m.log.append(1); m.w = -m.w; m.new = 1
k = float("nan"); f = lambda x: (x * k).nan_to_num() >>> k = float("nan")
a = np.ones(3); f = lambda x: x * np.sqrt(a) * np.pi >>> a = a.copy()
log = logging.getLogger("quiet"); f = lambda x: log.debug("here") or x * w >>> w = w * 2
m = Box(w=w); g = clb.fuse(lambda x: x * m.w); f = lambda x: g(g(x)) >>> m.w = m.w + 1
top = w.max(0); f = lambda x: x * top.values >>> top = (top.values + w).max(0)
E = enum.IntEnum("E", "A B"); e = E.B; f = lambda x: x.to(clb.half) * e.value + E.A >>> e = E(2)
"""


@pytest.mark.parametrize("line", HARMLESS.strip().splitlines())
def test_new_weights_and_unread_changes_need_no_new_trace(line, traces):
    setup, change = line.split(">>>")
    script = ">>>".join([setup, change, change])
    plain = history(script, lambda f: f)
    traces.clear()
    assert history(script, clb.fuse) == plain and len(traces) == 1


def test_flags_that_alternate_keep_both_programs(traces):
    state = types.SimpleNamespace(training=True)
    fused, x = clb.fuse(lambda x: x * 2 if state.training else x + 5), clb.ones(1)
    for state.training in (True, False) * 3:
        assert fused(x).item() == (2 if state.training else 6)
    assert len(traces) == 2


def test_functions_and_attributes_of_arguments_are_watched():
    class Name(str):
        pass

    fused, x, name = clb.fuse(lambda f, x, name: f(x) * name.k), clb.tensor([-2.0]), Name("a")
    for f, name.k, want in [
        (clb.abs, 1, 2),
        (clb.relu, 1, 0),
        (clb.sign, 1, -1),
        (clb.sign, 3, -3),
    ]:
        assert fused(f, x, name).item() == want


def test_a_changed_container_with_two_names_is_refused():
    x = clb.ones(1)
    state = {"h": x}

    def step(written, read):
        written["h"] = written["h"] * 2
        return read["h"] + 1

    for function in (
        lambda a, b: step(a, b),
        lambda a, _: step(a, state),
        lambda _, b: step(state, b),
    ):
        with pytest.raises(NotImplementedError, match="under one name"):
            clb.fuse(function)(state, state)
    assert clb.fuse(lambda a, b: a["h"] + b["h"] + state["h"])(state, state).item() == 6


def test_counts_that_nothing_reads_advance_only_in_a_trace():
    count, counts, box = 0, {"calls": 0}, types.SimpleNamespace(calls=0)

    @clb.fuse
    def function(x):
        nonlocal count
        count += 1
        counts["calls"] += 1
        box.calls += 1
        return -x

    assert [function(clb.ones(1)).item() for _ in range(3)] == [-1] * 3
    assert (count, counts["calls"], box.calls) == (1, 1, 1)


class Dense:
    def __init__(self, w):
        self.w, self.name, self.steps = w, "dense", clb.tensor(0)

    def __call__(self, x):
        return x * self.w


class Stack:
    def __init__(self, depth):
        self.layers = [Dense(clb.ones(2)) for _ in range(depth)]

    def loss(self, x):
        return functools.reduce(lambda x, layer: layer(x), self.layers, x).sum()


def test_training_a_model_of_hundreds_of_weights_traces_once(traces):
    model, x = Stack(300), clb.tensor([1.0, 2])
    loss, gradient = clb.fuse(model.loss), clb.grad(Stack.loss)
    for _ in range(3):
        assert loss(x).item() == model.loss(x).item()
        slopes = gradient(model, x).layers
        np.testing.assert_allclose(slopes[7].w.sum() * model.layers[7].w[0], model.loss(x), 1e-3)
        for layer, slope in zip(model.layers, slopes, strict=True):
            layer.w = layer.w - 1e-4 * slope.w.mean()
    assert type(slopes[0]) is Dense and slopes[0].name is slopes[0].steps is None
    assert len(traces) == 2


def test_a_program_keeps_no_weight_or_argument_alive():
    model = Stack(2)
    fused = clb.fuse(Stack.loss)
    fused(model, clb.ones(2))
    references = weakref.ref(model), weakref.ref(model.layers[0].w)
    del model
    assert [reference() for reference in references] == [None, None]


@dataclasses.dataclass
class Pair:
    w: object
    k: object


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenPair:
    w: object
    k: object


class Attributes(dict):
    def __init__(self, w, k):
        super().__init__(w=w, k=k)
        self.__dict__ = self


class Tagged(dict):
    def __init__(self, w, k):
        super().__init__(w=w)
        self.k = k

    def __getattr__(self, name):
        return self[name]


HOLDERS = [Pair, FrozenPair, Attributes, Tagged, collections.namedtuple("Named", "w k")]
HOLDERS += [lambda w, k: types.SimpleNamespace(w=w, k=k)]
MAPPINGS = [collections.OrderedDict, collections.UserDict, collections.ChainMap]
MAPPINGS += [functools.partial(collections.defaultdict, list)]


@pytest.mark.parametrize("make", HOLDERS + MAPPINGS)
def test_objects_and_dicts_of_any_class_go_in_and_come_out(make, traces):
    get = getattr if make in HOLDERS else lambda p, key: p[key]
    new = make if make in HOLDERS else lambda w, k: make({"w": w, "k": k})
    fused = clb.fuse(lambda p: new(get(p, "w") * get(p, "k"), get(p, "k")))
    gradient = clb.grad(lambda p: (get(p, "w") * get(p, "k")).sum())
    for w, k in ((1.0, 2.0), (3.0, 5.0), (7.0, -1.0)):
        p = new(clb.tensor([w]), clb.tensor([k]))
        result, slopes = fused(p), gradient(p)
        assert type(result) is type(slopes) is type(p)
        assert [get(result, "w").item(), get(slopes, "w").item()] == [w * k, k]
    assert len(traces) == 2


def test_the_tensors_of_an_object_choose_the_device():
    assert clb.fuse(lambda p: p.w + p.k)(Pair(clb.ones(1, device="auto"), 1)).item() == 2


def test_a_gradient_refuses_an_object_whose_copy_would_use_the_original():
    layer = Dense(clb.ones(2))
    layer.forward = layer.__call__
    with pytest.raises(TypeError, match="refers to itself"):
        clb.grad(lambda m, x: m.forward(x).sum())(layer, clb.ones(2))


def test_changes_to_a_container_reach_the_caller():
    @clb.fuse
    def step(cache, x):
        cache["keys"].append(x * 2)
        cache["all"] = clb.cat(cache["keys"])
        return cache["all"].sum()

    keys = []
    cache = {"keys": keys}
    assert [step(cache, clb.tensor([k])).item() for k in (1, 2, 3)] == [2, 6, 12]
    assert cache["keys"] is keys and len(keys) == 3 and cache["all"].tolist() == [2, 4, 6]


def test_what_a_function_stores_has_its_value_afterwards():
    seen = []

    def loss(x, rate):
        seen.append((x * rate, rate * 2))
        return (x * x).sum()

    gradient = clb.grad(loss)
    for rate in (0.5, 3.0):
        assert gradient(clb.ones(1), rate).item() == 2
        t, number = seen[-1]
        assert (t.item(), (t * number).item(), number + 1) == (rate, 2 * rate**2, 2 * rate + 1)
        assert clb.fuse(lambda x, s: x * s)(t, number).item() == 2 * rate**2
        assert type(copy.copy(number)) is type(pickle.loads(pickle.dumps(number))) is float


def test_a_failed_trace_leaves_no_placeholder_in_a_cache():
    ones = functools.cache(lambda n: clb.ones(n) * 3)
    with pytest.raises(ValueError, match="broadcast"):
        clb.fuse(lambda x: ones(2) + x)(clb.ones(5))
    assert ones(2).tolist() == [3, 3] and sys.getprofile() is None


def test_garbage_in_a_cycle_is_not_taken_for_a_stored_tensor(traces):
    def function(x):
        cycle = [x * 2]
        cycle.append(cycle)
        return cycle[0] + 1

    fused = clb.fuse(function)
    gc.disable()
    try:
        assert [fused(clb.ones(1)).item() for _ in range(2)] == [3, 3] and len(traces) == 1
    finally:
        gc.enable()


def test_only_the_floats_that_are_looked_at_tie_a_trace(traces):
    fused = clb.fuse(lambda x, rate, decay: (x * (1 - rate), decay * 2))
    for rate in (0.25, 3.0):
        y, twice = fused(clb.ones(1), rate, 0.5)
        assert (y.item(), type(twice), twice) == (1 - rate, float, 1)
    assert len(traces) == 1


def test_results_share_memory_as_the_plain_functions_do():
    x, array = clb.zeros(2, 2), np.ones(2, "f4")
    fused = clb.fuse(lambda x, a: (x.T[0], clb.reshape(np.arange(2), (2,)), a[:], {1}))
    for _ in range(2):
        view, constant, lent, tags = fused(x, array)
        assert constant.tolist() == [0, 1] and tags == {1}
        view.add_(1), constant.add_(1), lent.add_(1), tags.add(2)
    assert x.tolist() == [[2, 0], [2, 0]] and array.tolist() == [1, 1]


@pytest.mark.parametrize(
    "copy_of",
    [
        lambda x: x.double(),
        lambda x: x.T.contiguous(),
        lambda x: x.T.reshape(-1)[1:],
        lambda x: x[[0, 1]],
        lambda x: clb.tensor(x),
    ],
)
def test_a_copy_can_be_written(copy_of):
    x = clb.arange(6.0).view(2, 3)
    assert clb.fuse(lambda x: copy_of(x).mul_(2))(x).tolist() == (copy_of(x) * 2).tolist()
    assert x.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_the_strides_decide_what_is_a_copy():
    fused, x = clb.fuse(lambda x: x.contiguous().add_(1)), clb.zeros(2, 2)
    assert (fused(x.T).sum().item(), x.sum().item()) == (4, 0)
    assert (fused(x).sum().item(), x.sum().item()) == (4, 4)
    asks = clb.fuse(lambda x: x + x.is_contiguous())
    assert [asks(t).sum().item() for t in (x, x.T)] == [8, 4]


@pytest.mark.parametrize(
    "body",
    [
        "y = x[x > 0]",
        "y = x[:, x[0] > x[1]] ** 2",
        "y = x.masked_select(x[0] > 0).cumsum(0)",
        "y = x[torch.where(x < 1)].softmax(0)[:1]",
        "y = x * 1; y[y > 0] *= 3",
        "y = x * 2; y[y > 1] = x[y > 1].exp()",
        "y = x[x.sum() > 0] * len(x[x > 1])",
    ],
)
def test_masks_match_pytorch(body):
    import torch

    def loss(module):
        scope = {"torch": module}
        exec(f"def loss(x):\n{textwrap.indent(body, ' ')}\n return y.sum()", scope)
        return scope["loss"]

    ours = clb.value_and_grad(loss(clb))
    for data in ([[1.0, -2, 3], [0.5, 4, -1]], [[-1.0, 2, -3], [-2, -4, 0.25]]):
        theirs = torch.tensor(data, requires_grad=True)
        (expected := loss(torch)(theirs)).backward()
        value, gradient = ours(clb.tensor(data))
        np.testing.assert_allclose(value.item(), expected.item(), rtol=1e-6)
        np.testing.assert_allclose(gradient, theirs.grad, atol=1e-6)


def test_a_source_refuses_operands_that_it_was_not_traced_for():
    fused = clb.fuse(lambda x, s: x.flatten()[: len(x)] * round(s))
    text = fused.source(clb.ones(2, 3), 2.0)
    assert clb.evaluate(text, v1=clb.ones(2, 3), v2=2.0).tolist() == [2, 2]
    for x, s, words in [
        (clb.ones(3, 2), 2.0, r"\(3, 2\), but was \(2, 3\)"),
        (clb.ones(2, 3).int(), 2.0, "int32"),
        (clb.ones(2, 3), 4.0, "was 2.0"),
    ]:
        with pytest.raises(ValueError, match=words):
            clb.evaluate(text, v1=x, v2=s)
    with pytest.raises(NotImplementedError, match="mask"):
        clb.fuse(lambda x: x[x > 0]).source(clb.ones(2))
