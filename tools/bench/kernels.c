/* The workloads that are one kernel each. */
#include "bench/workloads.h"

// clang-format off
#define F32(name, split, ...) {name, CLB_FLOAT32, split, .shape = {__VA_ARGS__}}
#define WHOLE(name, ...) F32(name, NOT_SPLIT, __VA_ARGS__)
#define BIAS(dtype, rows, columns) \
    "a + b", {{"a", dtype, 0, .shape = {rows, columns}}, {"b", dtype, NOT_SPLIT, .shape = {columns}}}
#define R 4096, 4096
#define PRIMES 4093, 4099
#define EXACT .tolerance = 0
#define CLOSE .tolerance = 1e-5

const workload kernel_workloads[] = {
    {"main", "same", "a + b", {F32("a", 0, R), F32("b", 0, R)}, EXACT},
    {"main", "bias", BIAS(CLB_FLOAT32, 4096, 4096), EXACT, RIVAL_DIVIDING},
    {"main", "outer", "a * b", {F32("a", 0, 4096, 1), WHOLE("b", 1, 4096)}, EXACT},
    {"main", "nchw", "a * b", {F32("a", 0, 64, 3, 256, 256), WHOLE("b", 3, 1, 1)}, EXACT},
    {"main", "nhwc", "a * b", {F32("a", 0, 64, 256, 256, 3), WHOLE("b", 3)}, EXACT},
    {"main", "rank6", "a + b",
     {F32("a", 0, 16, 1, 16, 1, 16, 1), WHOLE("b", 1, 16, 1, 16, 1, 16)}, EXACT},
    {"main", "transposed", "a + b.T", {F32("a", 0, R), F32("b", 1, R)}, EXACT},
    {"main", "affine", "w * a + b", {WHOLE("w", 0), F32("a", 0, R), WHOLE("b", 0)}, EXACT},
    {"main", "mask", "where(m, a, -1e9)",
     {{"m", CLB_BOOL, NOT_SPLIT, .shape = {4096}}, F32("a", 0, R)}, EXACT},
    {"main", "sigmoid", "sigmoid(a + b)", {F32("a", 0, R), WHOLE("b", 4096)}, CLOSE},
    {"main", "gelu", "gelu(a + b)", {F32("a", 0, R), WHOLE("b", 4096)}, CLOSE},
    {"main", "to_chw", "contiguous(permute((a/255 - m)/s, (0, 3, 1, 2)))",
     {{"a", CLB_UINT8, 0, .shape = {64, 256, 256, 3}}, WHOLE("m", 3), WHOLE("s", 3)}, CLOSE},
    {"main", "gray", "sum(a * b, 1)", {F32("a", 0, 64, 3, 256, 256), WHOLE("b", 3, 1, 1)}, CLOSE},
    {"main", "bias_grad", "sum(a * b, 0)", {F32("a", 1, R), F32("b", 1, R)}, CLOSE},
    {"main", "distances", "sum((a - b)**2, -1)",
     {F32("a", 0, 1024, 1, 32), WHOLE("b", 1, 1024, 32)}, CLOSE},
    {"main", "softmax", "softmax(a + b, -1)", {F32("a", 0, R), WHOLE("b", 4096)}, CLOSE},

    /* Prime sizes and 1 to 5 channels: no row is a whole number of vectors. */
    {"awkward", "prime_bias", BIAS(CLB_FLOAT32, 4093, 4099), EXACT},
    {"awkward", "prime_column", "a * b", {F32("a", 0, PRIMES), F32("b", 0, 4093, 1)}, EXACT},
    {"awkward", "prime_transposed", "a + b.T",
     {F32("a", 0, PRIMES), F32("b", 1, 4099, 4093)}, EXACT},
    {"awkward", "alpha_1_of_4", "a * b",
     {F32("a", 0, 61, 251, 257, 4), F32("b", 0, 61, 251, 257, 1)}, EXACT},
    {"awkward", "points_2", "a - b", {F32("a", 0, 8388593, 2), WHOLE("b", 2)}, EXACT},
    {"awkward", "nhwc_5", "a * w + b",
     {F32("a", 0, 53, 251, 241, 5), WHOLE("w", 5), WHOLE("b", 5)}, EXACT},
    {"awkward", "nchw_5", "a * b", {F32("a", 0, 61, 5, 223, 227), WHOLE("b", 5, 1, 1)}, EXACT},
    {"awkward", "to_chw_4", "contiguous(permute((a/255 - m)/s, (0, 3, 1, 2)))",
     {{"a", CLB_UINT8, 0, .shape = {61, 251, 257, 4}}, WHOLE("m", 4), WHOLE("s", 4)}, CLOSE},
    {"awkward", "gray_nhwc_3", "sum(a * b, -1)",
     {F32("a", 0, 67, 251, 257, 3), WHOLE("b", 3)}, CLOSE},
    {"awkward", "channel_sums_5", "sum(a * a, (0, 1, 2))", {F32("a", 3, 53, 251, 241, 5)}, CLOSE,
     .grows = "a0"},
    {"awkward", "prime_bias_grad", "sum(a * b, 0)",
     {F32("a", 1, PRIMES), F32("b", 1, PRIMES)}, CLOSE},
    {"awkward", "odd_rank6", "a + b",
     {F32("a", 0, 15, 1, 15, 1, 15, 1), WHOLE("b", 1, 15, 1, 15, 1, 15)}, EXACT},
    {"awkward", "prime_softmax", "softmax(a + b, -1)",
     {F32("a", 0, 16381, 1021), WHOLE("b", 1021)}, CLOSE},

    {"dtypes", "bias_float16", BIAS(CLB_FLOAT16, 4096, 4096), EXACT},
    {"dtypes", "bias_float64", BIAS(CLB_FLOAT64, 4096, 4096), EXACT},
    {"dtypes", "bias_uint8", BIAS(CLB_UINT8, 4096, 4096), EXACT},

    {"large", "bias_x10", BIAS(CLB_FLOAT32, 40960, 4096), EXACT, RIVAL_TENTH},

    {"small", "small_512x512", BIAS(CLB_FLOAT32, 512, 512), EXACT, .grows = ""},
    {"small", "small_64x256", BIAS(CLB_FLOAT32, 64, 256), EXACT, .grows = ""},

    {"queued", "queued_64x256", BIAS(CLB_FLOAT32, 64, 256), EXACT, RIVAL_BARE_LAUNCH, true,
     .grows = ""},
    {"queued", "queued_4x16", BIAS(CLB_FLOAT32, 4, 16), EXACT, RIVAL_BARE_LAUNCH, true,
     .grows = ""},
    {0},
};
// clang-format on
