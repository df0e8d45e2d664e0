/* The table of loop cases. */
#include "report/loop_cases.h"

#define F32 CLB_FLOAT32
#define WIDE .is_wide = true
#define EXACT .rounds = false
#define ROUNDS .rounds = true
#define MIX "a*16 + b"
#define SWEPT(dim)                                                                                 \
    "d = a*b - amax(a*b, " dim ", keepdim=True); d*16 - sum(d, " dim ", keepdim=True)"
#define ATTEND(option)                                                                             \
    "F.scaled_dot_product_attention(a.float(), b.float(), c.float(), scale=1/64, " option ")"
#define EVERY_ROW "(torch.arange(len(b))*7 + long(b)) % len(a)"

// clang-format off
const loop_case loop_cases[] = {
    /* Without rows */
    {"same shape", MIX, F32, {{-8001}, {-8001}}, WIDE},
    {"aligned rows", MIX, F32, {{-32, 256}, {256}}, WIDE},
    {"aligned bytes", MIX, CLB_UINT8, {{-32, 256}, {256}}, WIDE},
    {"aligned halves", MIX, CLB_FLOAT16, {{-32, 256}, {256}}, WIDE},
    {"aligned doubles", MIX, CLB_FLOAT64, {{-32, 256}, {256}}, EXACT},
    {"odd rows", MIX, F32, {{-33, 251}, {251}}, EXACT},
    {"odd bytes", MIX, CLB_UINT8, {{-33, 251}, {251}}, EXACT},
    {"odd halves", MIX, CLB_FLOAT16, {{-33, 251}, {251}}, EXACT},
    {"planes", "a*b", F32, {{-3, 3, 32, 32}, {3, 1, 1}}, WIDE},
    {"three channels", MIX, F32, {{-2001, 3}, {3}}, WIDE},
    {"a function", "gelu(a - b)", F32, {{-32, 256}, {256}}, WIDE, ROUNDS},
    {"rank 6", MIX, F32, {{-3, 1, 7, 1, 9, 1}, {1, 4, 1, 6, 1, 3}}, EXACT},
    {"shifted", "a[:, 1:]*16 - a[:, :-1]", F32, {{-32, 256}}, EXACT},
    {"reversed", "a[:, ::-1]*16 + b", F32, {{-32, 256}, {256}}, EXACT},
    {"strided", "a[:, ::5]*16 + b[::-1]", F32, {{-16, 1025}, {205}}, EXACT},
    {"joined", "cat((a, b*16), 1)", F32, {{-33, 101}, {-33, 150}}, EXACT},
    {"gathered rows", "a[" EVERY_ROW "]", F32, {{33, 251}, {-330}}, EXACT},

    /* Transposed */
    {"aligned tiles", "a*16 + b.T", F32, {{-64, 96}, {96, -64}}, WIDE},
    {"odd tiles", "a*16 + b.T", F32, {{-93, 125}, {125, -93}}, EXACT},
    {"tiles of bytes", "contiguous(a.T)", CLB_UINT8, {{-128, 128}}, EXACT},
    {"odd tiles of bytes", "contiguous(a.T)", CLB_UINT8, {{-93, 125}}, EXACT},
    {"pixels to planes", "contiguous((a*16 + b).T)", F32, {{-2001, 3}, {3}}, EXACT},
    {"planes to pixels", "contiguous(a.T)", CLB_UINT8, {{3, -2001}}, EXACT},

    /* One sweep */
    {"row sums", "sum(a*b, 1)", F32, {{-32, 512}, {-32, 512}}, WIDE},
    {"odd row sums", "sum(a*b, 1)", F32, {{-9, 1031}, {1031}}, EXACT},
    {"short row sums", "sum(a, 1)", F32, {{-201, 37}}, EXACT},
    {"sums of three", "sum(a*b, 1)", F32, {{-2001, 3}, {3}}, EXACT},
    {"one sum", "sum(a)", F32, {{-20001}}, EXACT},
    {"column sums", "sum(a*b, 0)", F32, {{-256, 128}, {-256, 128}}, WIDE},
    {"few column sums", "sum(a, 0)", F32, {{-2001, 7}}, EXACT},
    {"column maxima", "amax(a*b, 0)", CLB_UINT8, {{51, -151}, {51, -151}}, EXACT},
    {"sums of planes", "sum(a*b, 1)", F32, {{-2, 3, 1024}, {3, 1}}, WIDE},
    {"small planes", "sum(a, (0, 2, 3))", F32, {{-16, 9, 7, 7}}, EXACT},
    {"rows by index", "sum(a*c[long(b), None], 1)", F32, {{-33, 252}, {-33}, {11}}, EXACT},
    {"rows by mask", "sum(a + F.pad(b, (0, 2))[:, None], 1)", F32, {{5, -2052}, {3}}, EXACT},
    {"columns by mask", "sum(a + F.pad(b, (0, 1)), 0)", F32, {{-2052, 3}, {2}}, EXACT},

    /* Several sweeps */
    {"first maximum", "argmax(a + b, 1)", F32, {{-9, 1031}, {1031}}, EXACT},
    {"rows swept twice", SWEPT("1"), F32, {{-17, 251}, {251}}, EXACT},
    {"columns swept twice", SWEPT("0"), F32, {{45, -129}, {-129}}, EXACT},
    {"softmax", "softmax(a, 1)", F32, {{-16, 256}}, WIDE, ROUNDS},
    {"odd softmax", "softmax(a, 1)", F32, {{-17, 251}}, ROUNDS},
    {"column softmax", "softmax(a, 0)", F32, {{64, -64}}, ROUNDS},
    {"layer norm", "F.layer_norm(a, (256,), b, c)", F32, {{-32, 256}, {256}, {256}}, WIDE, ROUNDS},
    {"longest held softmax", "softmax(a, 1)", F32, {{-2, 8192}}, WIDE, ROUNDS},
    {"longest held norm", "F.layer_norm(a, (8192,), b, c)", F32, {{-2, 8192}, {8192}, {8192}}, WIDE, ROUNDS},
    {"long softmax", "softmax(a, 1)", F32, {{-1, 20000}}, WIDE, ROUNDS},
    {"very long softmax", "softmax(a, 0)", F32, {{140000}}, WIDE, ROUNDS},
    {"long layer norm", "F.layer_norm(a, (20000,))", F32, {{-1, 20000}}, WIDE, ROUNDS},

    /* Contractions */
    {"product", "relu(a @ b - 1600 + c)", F32, {{-128, 64}, {64, 128}, {128}}, WIDE},
    {"turned product", "a.T @ b.T", F32, {{-64, 64}, {64, -64}}, EXACT},
    {"product of halves", "a @ b.T", CLB_FLOAT16, {{-32, 32}, {128, 32}}, WIDE},
    {"product of bfloat16", "relu(a.T @ b - 800)", CLB_BFLOAT16, {{32, -32}, {32, 32}}, WIDE},
    {"product of doubles", "a @ b.T", CLB_FLOAT64, {{-64, 64}, {64, 64}}, EXACT},
    {"odd product", "a @ b", F32, {{-61, 63}, {63, 59}}, EXACT},
    {"odd product of halves", "a @ b", CLB_FLOAT16, {{-31, 31}, {31, 63}}, EXACT},
    {"thin product", "a @ b.T", F32, {{16, 64}, {-128, 64}}, WIDE},
    {"matrix by vector", "a @ b", F32, {{-33, 251}, {251}}, EXACT},
    {"few lines", "a @ b.T", F32, {{3, 512}, {-65, 512}}, WIDE},
    {"few lines of halves", "a @ b.T", CLB_FLOAT16, {{3, 512}, {-65, 512}}, EXACT},
    {"few lines by columns", "a @ b", F32, {{2, 256}, {256, -132}}, WIDE},
    {"convolution", "F.conv2d(a, b)", CLB_FLOAT16, {{-2, 8, 10, 18}, {64, 8, 3, 3}}, EXACT},
    {"depthwise", "F.conv2d(a, b, groups=8)", F32, {{-2, 8, 15, 34}, {8, 1, 3, 3}}, EXACT},

    /* Attention */
    {"causal attention", ATTEND("is_causal=True"), F32, {{-1, 70, 40}, {-1, 70, 40}, {-1, 70, 40}}, ROUNDS},
    {"attention of halves", "F.scaled_dot_product_attention(a, b, c, is_causal=True, scale=256)", CLB_FLOAT16, {{-1, 70, 64}, {-1, 70, 64}, {-1, 70, 64}}, EXACT},
    {"one query", ATTEND("enable_gqa=True"), CLB_FLOAT16, {{3, 1, 128}, {1, -140, 128}, {1, -140, 128}}, ROUNDS},
    {"attention gradient", "(exp(a @ b.mT * (1/64) - a[..., :1]) * (a @ c.mT)) @ b", F32, {{-1, 64, 32}, {-1, 64, 32}, {-1, 64, 32}}, ROUNDS},

    /* In order */
    {"row scans", "cumsum(a, 1)", F32, {{-64, 128}}, WIDE},
    {"odd row scans", "cumsum(a, 1)", F32, {{7, -1251}}, EXACT},
    {"column scans", "cumsum(a, 0)", F32, {{32, -256}}, WIDE},
    {"odd column scans", "cumsum(a, 0)", F32, {{33, -251}}, EXACT},
    {"sort", "argsort(a*16 + b, dim=1, stable=True)", F32, {{8, -256}, {-256}}, EXACT},
    {"long sort", "argsort((torch.arange(len(a))*7919).short() * a)", CLB_INT16, {{-8281}}, EXACT},
    {"scatter", "index_add(a[:11], 0, long(b), a)", F32, {{-50, 61}, {-50}}, EXACT},
    {"histogram", "index_add(b, 0, long(a), a - 3)", CLB_INT32, {{-8195}, {11}}, EXACT},
    {"selection", "topk(a*16 + b, 5).indices", F32, {{-3, 2051}, {2051}}, EXACT},
};
// clang-format on

const size_t loop_case_count = sizeof loop_cases / sizeof *loop_cases;
