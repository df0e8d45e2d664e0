/* The workloads in which models spend their time: products, attention, convolutions and decoding.
 * A row names each of its sizes once, so that the set can be given new shapes after any tuning. */
#include "bench/shorthand.h"

// clang-format off
#define SLOW .is_slow_to_check = true
#define LIST(...) __VA_ARGS__

#define PRODUCT(name, TYPE, tolerance, rows, depth, columns) \
    {"layers", name, "a @ b", {TYPE("a", 0, rows, depth), TYPE("b", N, depth, columns)}, tolerance}
#define LINEAR(name, TYPE, tolerance, rows, depth, columns) \
    {"layers", name, "F.linear(x, w)", {TYPE("x", 0, rows, depth), TYPE("w", N, columns, depth)}, \
     tolerance}
#define BATCHED(name, batch, rows, depth, columns) \
    {"layers", name, "a @ b", {F32("a", 0, batch, rows, depth), F32("b", 0, batch, depth, columns)}, \
     CLOSE}
#define LINEAR_GRADIENTS(name, rows, depth, columns) \
    {"layers", name, "F.linear(x, w, b) * g", \
     {LEARNED("x", 2, rows, depth), LEARNED("w", 2, columns, depth), LEARNED("b", 2, columns), \
      F32("g", N, rows, columns)}, CLOSE, .grows = "x0 g0", SLOW}

#define ATTEND(options) "F.scaled_dot_product_attention(q, k, v, " options ")"
#define HEADS(batch, heads, key_heads, queries, keys, size) \
    F32("q", N, batch, heads, queries, size), F32("k", N, batch, key_heads, keys, size), \
    F32("v", N, batch, key_heads, keys, size)
#define CAUSAL(name, batch, heads, length, size) \
    {"layers", name, ATTEND("is_causal=True"), {HEADS(batch, heads, heads, length, length, size)}, \
     NEAR, .grows = "q0 k0 v0", SLOW}
#define MASKED(name, batch, heads, length, size) \
    {"layers", name, ATTEND("m > -1.5"), \
     {HEADS(batch, heads, heads, length, length, size), F32("m", N, batch, 1, 1, length)}, NEAR, \
     .grows = "q0 k0 v0 m0", SLOW}
#define ONE_QUERY(name, heads, key_heads, keys, size) \
    {"layers", name, ATTEND("enable_gqa=True"), {HEADS(1, heads, key_heads, 1, keys, size)}, NEAR, \
     .grows = "k2 v2"}
#define CAUSAL_GRADIENTS(name, ...) \
    {"layers", name, ATTEND("is_causal=True") " * g", \
     {LEARNED("q", 1, __VA_ARGS__), LEARNED("k", 1, __VA_ARGS__), LEARNED("v", 1, __VA_ARGS__), \
      F32("g", N, __VA_ARGS__)}, NEAR, .grows = "q0 k0 v0 g0", SLOW}

/* `options` are the stride, the padding and the dilation. A sample takes some filters or, with
 * groups, some images. */
#define CONVOLUTION(name, function, options, batch, inputs, outputs, groups, image, window) \
    {"layers", name, "F.relu(F." function "(x, w, b, " options ", " #groups "))", \
     {F32("x", (groups) > 1 ? 0 : N, batch, inputs, LIST image), \
      F32("w", (groups) > 1 ? N : 0, outputs, (inputs) / (groups), LIST window), \
      F32("b", (groups) > 1 ? N : 0, outputs)}, CLOSE, .split = (groups) == 1, .grows = "x0"}
#define TRANSPOSED(name, options, batch, inputs, outputs, image, window) \
    {"layers", name, "F.conv_transpose2d(x, w, b, " options ")", \
     {F32("x", N, batch, inputs, LIST image), F32("w", 1, inputs, outputs, LIST window), \
      F32("b", 0, outputs)}, CLOSE, .split = 1, .grows = "x0"}
/* A window of 3 by 3, with a padding of 1. */
#define CONVOLUTION_GRADIENTS(name, stride, batch, inputs, outputs, side) \
    {"layers", name, "F.conv2d(x, w, None, " #stride ", 1) * g", \
     {LEARNED("x", 2, batch, inputs, side, side), LEARNED("w", 2, outputs, inputs, 3, 3), \
      F32("g", N, batch, outputs, ((side) - 1) / (stride) + 1, ((side) - 1) / (stride) + 1)}, \
     CLOSE, .grows = "x0 g0", SLOW}

#define DECODE(name, TYPE, tolerance, rows, depth, columns) \
    {"layers", name, "F.linear(x, w)", {TYPE("x", N, rows, depth), TYPE("w", 0, columns, depth)}, \
     tolerance, .split = 1}
#define DECODE_COLUMNS(name, TYPE, tolerance, rows, depth, columns) \
    {"layers", name, "x @ w", {TYPE("x", N, rows, depth), TYPE("w", 1, depth, columns)}, \
     tolerance, .split = 1}
/* Each `group` of weights along the depth has a scale, and is stored in `bytes`. */
#define QUANTISED(name, unpacked, dtype, rows, depth, columns, group, bytes) \
    {"layers", name, "F.linear(x, (" unpacked " * s).reshape(q.shape[0], -1))", \
     {F32("x", N, rows, depth), {"q", dtype, 0, .shape = {columns, (depth) / (group), bytes}}, \
      POSITIVE("s", 0, columns, (depth) / (group), 1)}, CLOSE, .split = 1}
#define BYTES(name, rows, depth, columns, group) \
    QUANTISED(name, "q", CLB_INT8, rows, depth, columns, group, group)
#define NIBBLES(name, join, rows, depth, columns, group) \
    QUANTISED(name, "(torch." join "((q & 15, q >> 4), -1).reshape(*s.shape[:2], -1) - 8.0)", \
              CLB_UINT8, rows, depth, columns, group, (group) / 2)
#define PROJECTIONS(name, rows, depth, queries, keys) \
    {"layers", name, "F.linear(x, q), F.linear(x, k), F.linear(x, v)", \
     {F16("x", N, rows, depth), F16("q", 0, queries, depth), F16("k", 0, keys, depth), \
      F16("v", 0, keys, depth)}, HALF, .split = 1}
#define GATED(name, rows, depth, columns) \
    {"layers", name, "F.silu(F.linear(x, g)) * F.linear(x, u)", \
     {F32("x", N, rows, depth), WITHIN(-0.02, 0.02, "g", CLB_FLOAT32, 0, columns, depth), \
      F32("u", 0, columns, depth)}, NEAR, .split = 1}

const workload layer_workloads[] = {
    PRODUCT("square_product", F32, CLOSE, 900, 900, 900),
    LINEAR("wide_linear", F32, CLOSE, 394, 640, 2560),
    BATCHED("batched_product", 36, 257, 80, 257),
    PRODUCT("half_product", F16, HALF, 384, 1280, 960),
    LINEAR("half_linear", F16, HALF, 96, 1536, 2304),
    LINEAR_GRADIENTS("linear_gradients", 600, 512, 1024),

    CAUSAL("causal_attention", 2, 6, 1300, 96),
    MASKED("padded_attention", 6, 10, 300, 48),
    ONE_QUERY("one_query", 28, 4, 6000, 128),
    CAUSAL_GRADIENTS("attention_gradients", 3, 6, 400, 80),

    CONVOLUTION("conv_3x3", "conv2d", "1, 1, 1", 3, 80, 80, 1, (60, 44), (3, 3)),
    CONVOLUTION("conv_deep", "conv2d", "1, 1, 1", 6, 320, 320, 1, (10, 10), (3, 3)),
    CONVOLUTION("conv_stem", "conv2d", "2, 2, 1", 3, 3, 48, 1, (288, 256), (5, 5)),
    CONVOLUTION("conv_strided", "conv2d", "2, 1, 1", 5, 96, 192, 1, (40, 40), (3, 3)),
    CONVOLUTION("conv_dilated", "conv2d", "1, 3, 3", 2, 128, 128, 1, (33, 41), (3, 3)),
    CONVOLUTION("conv_grouped", "conv2d", "1, 1, 1", 3, 192, 192, 8, (38, 38), (3, 3)),
    CONVOLUTION("conv_depthwise", "conv2d", "1, 2, 1", 4, 240, 240, 240, (38, 38), (5, 5)),
    CONVOLUTION("conv_1d", "conv1d", "1, 3, 1", 3, 128, 192, 1, (1700), (7)),
    CONVOLUTION("conv_3d", "conv3d", "1, 1, 1", 2, 24, 48, 1, (12, 28, 28), (3, 3, 3)),
    TRANSPOSED("conv_transposed", "2, 1", 3, 96, 48, (40, 48), (4, 4)),
    CONVOLUTION_GRADIENTS("conv_gradients", 1, 6, 48, 96, 28),
    CONVOLUTION_GRADIENTS("strided_gradients", 2, 5, 80, 160, 28),

    DECODE("decode_half", F16, HALF, 1, 3584, 10240),
    DECODE("decode_rows", F16, HALF, 3, 5120, 6912),
    DECODE_COLUMNS("decode_columns", F16, HALF, 1, 3072, 11008),
    DECODE_COLUMNS("decode_batch", F32, CLOSE, 6, 3072, 5120),
    BYTES("decode_int8", 1, 5120, 13824, 64),
    NIBBLES("decode_int4", "stack", 1, 3584, 18944, 64),
    NIBBLES("decode_int4_halves", "cat", 2, 5120, 11008, 64),
    PROJECTIONS("decode_qkv", 1, 3072, 3072, 1024),
    GATED("decode_gated", 1, 1536, 8960),
    {0},
};
// clang-format on
