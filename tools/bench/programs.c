/* The workloads that are whole programs, as people write them in PyTorch. */
#include "bench/workloads.h"

// clang-format off
#define N NOT_SPLIT
#define F32(name, split, ...) {name, CLB_FLOAT32, split, .shape = {__VA_ARGS__}}
#define F64(name, split, ...) {name, CLB_FLOAT64, split, .shape = {__VA_ARGS__}}
#define WITHIN(from, to, name, dtype, split, ...) {name, dtype, split, {__VA_ARGS__}, from, to, false}
#define POSITIVE(name, split, ...) WITHIN(0.5, 2, name, CLB_FLOAT32, split, __VA_ARGS__)
#define ANGLES(name, split) WITHIN(0.5, 2, name, CLB_FLOAT64, split, 2000)
#define INDICES(name, split, limit, ...) WITHIN(0, limit, name, CLB_INT64, split, __VA_ARGS__)
#define WEIGHTS(name, ...) WITHIN(-0.08, 0.08, name, CLB_FLOAT32, N, __VA_ARGS__)
#define LEARNED(name, size, ...) {name, CLB_FLOAT32, N, {__VA_ARGS__}, -(size), size, true}
#define UNIT 1.732 /* the bound of uniform values whose variance is 1 */
#define STANDARD(name, split, ...) WITHIN(-UNIT, UNIT, name, CLB_FLOAT32, split, __VA_ARGS__)
#define CLOSE .tolerance = 1e-5
#define NEAR .tolerance = 1e-4 /* where a function follows a long sum */

static const char encoder[] =
    "def norm(x, i):\n"
    "    return F.layer_norm(x, x.shape[-1:], gains[i], shifts[i], eps=1e-12)\n"
    "def heads(x):\n"
    "    return x.view(x.shape[0], x.shape[1], 12, -1).transpose(1, 2)\n"
    "mask = ids != 0\n"
    "x = norm(F.embedding(ids, words) + positions, 0)\n"
    "for i in range(6):\n"
    "    q, k, v = [heads(F.linear(x, wa[i, j], ba[i, j])) for j in range(3)]\n"
    "    a = F.scaled_dot_product_attention(q, k, v, attn_mask=mask[:, None, None, :])\n"
    "    a = F.linear(a.transpose(1, 2).reshape(x.shape), wa[i, 3], ba[i, 3])\n"
    "    x = norm(x + a, 2*i + 1)\n"
    "    x = norm(x + F.linear(F.gelu(F.linear(x, wu[i], bu[i])), wd[i], bd[i]), 2*i + 2)\n"
    "F.normalize((x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True), dim=1)";

static const char adam[] =
    "def adam(p, m, v, g):\n"
    "    m = 0.9*m + 0.1*g\n"
    "    v = 0.999*v + 0.001*g*g\n"
    "    return p - 0.001*m/(v.sqrt() + 1e-8), m, v\n"
    "(adam(w1, m1, v1, grads[0]) + adam(b1, m2, v2, grads[1])\n"
    " + adam(w2, m3, v3, grads[2]) + adam(b2, m4, v4, grads[3]))";

const workload program_workloads[] = {
    {"programs", "dense_layer", "1 / (1 + torch.exp(-(torch.mm(x, w) + b)))",
     {STANDARD("x", 0, 64, 784), STANDARD("w", N, 784, 256), F32("b", N, 256)}, NEAR},
    {"programs", "linear_gelu", "F.gelu(F.linear(x, w, b))",
     {F32("x", 0, 1024, 384), F32("w", N, 1536, 384), F32("b", N, 1536)}, CLOSE},
    {"programs", "matrix_vector", "w @ x + b",
     {F32("w", 0, 4096, 4096), F32("x", N, 4096), F32("b", 0, 4096)}, CLOSE},
    {"programs", "attention", "torch.softmax(q @ k.transpose(-2, -1) * 0.125 + m, -1) @ v",
     {F32("q", 2, 8, 12, 256, 64), F32("k", N, 8, 12, 256, 64), F32("v", N, 8, 12, 256, 64),
      F32("m", N, 8, 1, 1, 256)}, CLOSE, .split = 2, .grows = "q0 k0 v0 m0"},
    {"programs", "mlp_gradients", "torch.mean((torch.sigmoid(x @ w + b) @ u - y)**2)",
     {STANDARD("x", N, 64, 784), LEARNED("w", UNIT, 784, 256), LEARNED("b", UNIT, 256),
      LEARNED("u", UNIT, 256, 10), F32("y", N, 64, 10)}, NEAR, .grows = "x0 y0"},
    {"programs", "layer_norm", "F.layer_norm(x + r, (768,), w, b)",
     {F32("x", 0, 16384, 768), F32("r", 0, 16384, 768), F32("w", N, 768), F32("b", N, 768)}, CLOSE},
    {"programs", "layer_norm_gradients", "F.layer_norm(x, (768,), w, b) * g",
     {LEARNED("x", 2, 16384, 768), LEARNED("w", 2, 768), LEARNED("b", 2, 768),
      F32("g", N, 16384, 768)}, CLOSE, .grows = "x0 g0"},
    {"programs", "batch_norm", "F.relu(F.batch_norm(x, None, None, w, b, True))",
     {F32("x", 1, 64, 64, 56, 56), F32("w", 0, 64), F32("b", 0, 64)}, CLOSE, .split = 1,
     .grows = "x0"},
    {"programs", "channel_softmax", "torch.softmax(x, 1)",
     {F32("x", 2, 8, 21, 256, 256)}, CLOSE, .split = 2, .grows = "x0"},
    {"programs", "short_softmax", "torch.log_softmax(x, -1)", {F32("x", 0, 1000000, 10)}, CLOSE},
    {"programs", "cross_entropy", "F.cross_entropy(x, t)",
     {F32("x", N, 512, 32000), INDICES("t", N, 32000, 512)}, CLOSE, .grows = "x0 t0"},
    {"programs", "adam",
     "m = 0.9*m + 0.1*g; v = 0.999*v + 0.001*g*g; p - 0.001*m/(sqrt(v) + 1e-8), m, v",
     {F32("p", 0, 2048, 4096), F32("g", 0, 2048, 4096), F32("m", 0, 2048, 4096),
      POSITIVE("v", 0, 2048, 4096)}, CLOSE},
    {"programs", "rope", "x * c + torch.cat((-x[..., 64:], x[..., :64]), -1) * s",
     {F32("x", 2, 4, 32, 1024, 128), F32("c", 0, 1024, 128), F32("s", 0, 1024, 128)}, .split = 2},
    {"programs", "embedding", "w[t] + p",
     {F32("w", N, 30522, 384), INDICES("t", 0, 30522, 64, 512), F32("p", N, 512, 384)}, .split = 0},
    {"programs", "segment_sum", "z.index_add(0, t, x)",
     {F32("z", 1, 1000, 64), INDICES("t", N, 1000, 200000), F32("x", 1, 200000, 64)}, CLOSE,
     .split = 1, .grows = "t0 x0"},
    {"programs", "running_sum", "torch.cumsum(x * w, -1)",
     {POSITIVE("x", 0, 4096, 4096), POSITIVE("w", N, 4096)}, CLOSE},
    {"programs", "box_iou",
     "s = clamp(minimum(a[:, None, 2:], b[:, 2:]) - maximum(a[:, None, :2], b[:, :2]), min=0); "
     "i = s[..., 0] * s[..., 1]; i / (p[:, None] + q + 4 - i)",
     {POSITIVE("a", 0, 3000, 4), POSITIVE("b", N, 3000, 4), POSITIVE("p", 0, 3000),
      POSITIVE("q", N, 3000)}, CLOSE},
    {"programs", "n_body",
     "d = p[None] - p[:, None]; r = rsqrt(sum(d * d, -1, keepdim=True) + 0.01); "
     "sum(d * (m[:, None] * r * r * r), 1)", {F32("p", N, 3000, 3), POSITIVE("m", N, 3000)}, CLOSE,
     .grows = "p0 m0", .is_quadratic = true},
    {"programs", "nearest_centre", "argmin(sum((x[:, None] - c)**2, -1), 1)",
     {F32("x", 0, 20000, 32), F32("c", N, 128, 32)}, .split = 0},
    {"programs", "stencil",
     "u[1:-1, 1:-1] + 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] "
     "- 4 * u[1:-1, 1:-1])", {F32("u", N, 4096, 4096)}, .split = 0, .grows = "u0"},
    {"programs", "row_argmax", "argmax(x + b, -1)",
     {F32("x", 0, 512, 32000), F32("b", N, 32000)}, .split = 0},
    {"programs", "column_moments", "mean(x, 0), std(x, 0, correction=1), amin(x, 0), amax(x, 0)",
     {F32("x", 1, 200000, 64)}, NEAR, .grows = "x0"},
    {"programs", "haversine",
     "2 * asin(sqrt(sin((a[:, None] - b) / 2)**2 + cos(a[:, None] / 2) * cos(b / 2) "
     "* sin((c[:, None] - d) / 4)**2))",
     {ANGLES("a", 0), ANGLES("b", N), ANGLES("c", 0), ANGLES("d", N)}, .tolerance = 1e-13},
    {"programs", "logistic_density", "z = (x - m) / s; -z - log(s) - 2 * log1p(exp(-z))",
     {F64("x", 0, 4096, 1024), F64("m", N, 1024), WITHIN(0.5, 2, "s", CLB_FLOAT64, N, 1024)},
     .tolerance = 1e-13},

    /* Programs of the same kinds with awkward shapes. */
    {"odd_programs", "odd_dense", "F.relu(F.linear(x, w, b))",
     {F32("x", 0, 1009, 331), F32("w", N, 509, 331), F32("b", N, 509)}, CLOSE},
    {"odd_programs", "tall_product", "torch.tanh(x @ w + b)",
     {F32("x", 0, 60013, 37), WEIGHTS("w", 37, 11), F32("b", N, 11)}, CLOSE},
    {"odd_programs", "tiny_products", "a @ b + a",
     {F32("a", 0, 50021, 5, 5), F32("b", 0, 50021, 5, 5)}, CLOSE},
    {"odd_programs", "three_rows", "F.relu(x @ w + b)",
     {F32("x", 0, 3, 3001), WEIGHTS("w", 3001, 2503), F32("b", N, 2503)}, NEAR, .grows = "w1 b0"},
    {"odd_programs", "dequantised", "x @ (q * s)",
     {F32("x", 0, 67, 1021), WITHIN(-127, 127, "q", CLB_INT8, N, 1021, 1531),
      POSITIVE("s", N, 1531)}, CLOSE, .grows = "q1 s0"},
    {"odd_programs", "odd_attention", "torch.softmax(q @ k.transpose(-2, -1) * 0.158, -1) @ v",
     {F32("q", 2, 3, 7, 197, 40), F32("k", N, 3, 7, 197, 40), F32("v", N, 3, 7, 197, 40)}, CLOSE,
     .split = 2, .grows = "q0 k0 v0"},
    {"odd_programs", "softmax_gradient", "torch.softmax(x, -1) * g",
     {LEARNED("x", 2, 8191, 333), F32("g", N, 8191, 333)}, CLOSE, .grows = "x0 g0"},
    {"odd_programs", "rms_norm", "x * rsqrt(mean(x * x, -1, keepdim=True) + 1e-6) * w",
     {F32("x", 0, 10007, 1003), F32("w", N, 1003)}, CLOSE},
    {"odd_programs", "narrow_norm", "F.layer_norm(x, (19,), w, b)",
     {F32("x", 0, 200003, 19), F32("w", N, 19), F32("b", N, 19)}, CLOSE},
    {"odd_programs", "odd_cross_entropy", "F.cross_entropy(x, t)",
     {F32("x", N, 4099, 1001), INDICES("t", N, 1001, 4099)}, CLOSE, .grows = "x0 t0"},
    {"odd_programs", "bag_of_words", "mean(w[t], 1)",
     {F32("w", N, 20011, 75), INDICES("t", 0, 20011, 8009, 13)}, CLOSE},
    {"odd_programs", "odd_segments", "z.index_add(0, t, x)",
     {F32("z", 1, 317, 27), INDICES("t", N, 317, 300007), F32("x", 1, 300007, 27)}, CLOSE,
     .split = 1, .grows = "t0 x0"},
    {"odd_programs", "running_columns", "torch.cumsum(x * w, 0)",
     {POSITIVE("x", 1, 3001, 2203), POSITIVE("w", 0, 2203)}, CLOSE, .split = 1},
    {"odd_programs", "power_law", "a * x**p",
     {POSITIVE("x", 0, 2039, 2053), F32("p", N, 2053), F32("a", 0, 2039, 1)}, CLOSE},
    {"odd_programs", "volume_stencil",
     "u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1] "
     "+ u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2] - 6 * u[1:-1, 1:-1, 1:-1]",
     {F32("u", N, 151, 157, 163)}, .split = 0, .grows = "u0"},
    {"odd_programs", "mixture", "torch.logsumexp(-0.5 * sum(((x[:, None] - m) / s)**2, -1), 1)",
     {F32("x", 0, 20011, 7), F32("m", N, 61, 7), POSITIVE("s", N, 61, 7)}, CLOSE},
    {"odd_programs", "pixel_moments", "mean(x, (0, 1, 2)), std(x, (0, 1, 2), correction=1)",
     {POSITIVE("x", 3, 13, 251, 241, 5)}, CLOSE, .grows = "x0"},

    /* These were written after the tuning, to show what it is worth on programs that it has not
     * seen. A row that is tuned on moves to the set above, and a new one takes its place. */
    {"held_out", "gated_layer", "F.silu(x @ a) * (x @ b)",
     {F32("x", 0, 389, 517), WEIGHTS("a", 517, 683), WEIGHTS("b", 517, 683)}, NEAR},
    {"held_out", "small_scores", "torch.tanh(0.1 * a @ b.transpose(-2, -1))",
     {F32("a", 0, 1301, 23, 45), F32("b", 0, 1301, 29, 45)}, CLOSE},
    {"held_out", "low_rank", "x + (x @ a) @ b",
     {F32("x", 0, 6011, 517), WEIGHTS("a", 517, 7), WEIGHTS("b", 7, 517)}, CLOSE},
    {"held_out", "masked_attention",
     "torch.softmax(where(m > 0, q @ k.transpose(-2, -1) * 0.139, -1e9), -1) @ v",
     {F32("q", 2, 3, 5, 301, 52), F32("k", N, 3, 5, 301, 52), F32("v", N, 3, 5, 301, 52),
      F32("m", 0, 301, 301)}, CLOSE, .split = 2, .grows = "q0 k0 v0"},
    {"held_out", "group_norm",
     "d = x - mean(x, (2, 3), keepdim=True); "
     "F.silu(d * rsqrt(mean(d * d, (2, 3), keepdim=True) + 1e-5) * w + b)",
     {F32("x", 0, 37, 9, 7, 2491), F32("w", N, 9, 7, 1), F32("b", N, 9, 7, 1)}, CLOSE},
    {"held_out", "gelu_gradients", "F.gelu(x + b) * g",
     {LEARNED("x", 2, 6007, 771), LEARNED("b", 2, 771), F32("g", N, 6007, 771)}, CLOSE,
     .grows = "x0 g0"},
    {"held_out", "cosine", "sum(a * b, -1) * rsqrt(sum(a * a, -1) * sum(b * b, -1))",
     {F32("a", 0, 60017, 101), F32("b", 0, 60017, 101)}, CLOSE},
    {"held_out", "divergence",
     "a = torch.log_softmax(p, -1); sum(exp(a) * (a - torch.log_softmax(q, -1)), -1)",
     {F32("p", 0, 30011, 91), F32("q", 0, 30011, 91)}, CLOSE},
    {"held_out", "graph_messages", "z.index_add(0, t, h[s] * w)",
     {F32("z", 1, 20011, 45), INDICES("t", N, 20011, 150001), F32("h", 1, 20011, 45),
      INDICES("s", N, 20011, 150001), F32("w", N, 150001, 1)}, CLOSE, .split = 1,
     .grows = "t0 s0 w0"},
    {"held_out", "ratings", "torch.sigmoid(sum(u[i] * v[j], -1))",
     {F32("u", N, 30011, 33), INDICES("i", 0, 30011, 200003), F32("v", N, 9001, 33),
      INDICES("j", 0, 9001, 200003)}, CLOSE},
    {"held_out", "ray_weights", "t = s * d; exp(t - torch.cumsum(t, -1)) * (1 - exp(-t))",
     {POSITIVE("s", 0, 50021, 67), WITHIN(0.03, 0.1, "d", CLB_FLOAT32, 0, 50021, 1)}, NEAR},
    {"held_out", "edge_strength",
     "sqrt(sum((x[2:, 1:-1] - x[:-2, 1:-1])**2 + (x[1:-1, 2:] - x[1:-1, :-2])**2, -1))",
     {F32("x", N, 1081, 1921, 3)}, CLOSE, .grows = "x0"},
    {"held_out", "pair_energy",
     "r = 1 / (sum((p[:, None] - p)**2, -1) + 0.5); s = r * r * r; sum(q * r + s * s - s, 1)",
     {F32("p", N, 2503, 3), POSITIVE("q", N, 2503)}, CLOSE, .grows = "p0 q0", .is_quadratic = true},
    {"held_out", "price_grid", "s * torch.sigmoid(log(s / k) / sqrt(t)) + k * exp(-0.05 * t)",
     {WITHIN(0.5, 2, "s", CLB_FLOAT64, 0, 211, 1, 1), WITHIN(0.5, 2, "k", CLB_FLOAT64, N, 307, 1),
      WITHIN(0.5, 2, "t", CLB_FLOAT64, N, 37)}, .tolerance = 1e-13},
    {"held_out", "pixel_classes", "argmax(x + b, 1)",
     {F32("x", 2, 5, 19, 257, 259), F32("b", N, 19, 1, 1)}, .split = 1, .grows = "x0"},
    {"held_out", "focal_loss",
     "p = torch.sigmoid(where(y > 0, x, -x)); mean(-0.25 * (1 - p)**2 * log(p), 0)",
     {F32("x", 1, 50023, 81), F32("y", 1, 50023, 81)}, CLOSE, .grows = "x0 y0"},

    /* The two example models, with random weights. */
    {"models", "minilm", encoder,
     {INDICES("ids", 0, 30522, 8, 128), F32("words", N, 30522, 384), F32("positions", N, 128, 384),
      POSITIVE("gains", N, 13, 384), WEIGHTS("shifts", 13, 384), WEIGHTS("wa", 6, 4, 384, 384),
      WEIGHTS("ba", 6, 4, 384), WEIGHTS("wu", 6, 1536, 384), WEIGHTS("bu", 6, 1536),
      WEIGHTS("wd", 6, 384, 1536), WEIGHTS("bd", 6, 384)}, NEAR, .is_slow_to_check = true},
    {"models", "training_step",
     "F.cross_entropy(F.linear(F.relu(F.linear(x, w1, b1)), w2, b2), labels)",
     {F32("x", N, 64, 784), INDICES("labels", N, 10, 64),
      LEARNED("w1", 0.05, 256, 784), WEIGHTS("m1", 256, 784), POSITIVE("v1", N, 256, 784),
      LEARNED("b1", 0.05, 256), WEIGHTS("m2", 256), POSITIVE("v2", N, 256),
      LEARNED("w2", 0.05, 10, 256), WEIGHTS("m3", 10, 256), POSITIVE("v3", N, 10, 256),
      LEARNED("b2", 0.05, 10), WEIGHTS("m4", 10), POSITIVE("v4", N, 10)}, CLOSE, .update = adam},
    {0},
};
// clang-format on
