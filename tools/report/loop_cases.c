/* The table of loop cases. The operands are small integers, so every result is exact whatever the
 * order of a sum. */
#include "report/loops.h"

#define MIX "a*16 + b"
#define SWEPT(dim)                                                                                 \
    "d = a*b - amax(a*b, " dim ", keepdim=True); d*16 - sum(d, " dim ", keepdim=True)"

// clang-format off
const loop_case loop_cases[] = {
    {"same shape", MIX, {{200003}, {200003}}},
    {"whole rows", MIX, {{300, 512}, {512}}},
    {"odd rows", MIX, {{301, 1031}, {1031}}},
    {"three channels", MIX, {{70001, 3}, {3}}},
    {"rank 6", MIX, {{5, 1, 7, 1, 9, 1}, {1, 4, 1, 6, 1, 3}}},
    {"shifted", "a[:, 1:]*16 + b[:, :-1]", {{200, 513}, {200, 513}}},
    {"strided", "a[:, ::5]*16 + b[::-1]", {{200, 1025}, {205}}},
    {"transposed", "a*16 + b.T", {{331, 459}, {459, 331}}},
    {"to planes", "contiguous((a*16 + b).T)", {{50001, 4}, {4}}},
    {"joined", "cat((a, b*16), 1)", {{200, 300}, {200, 211}}},
    {"long row sums", "sum(a*b, 1)", {{301, 1031}, {1031}}},
    {"short row sums", "sum(a*b, 1)", {{70001, 3}, {3}}},
    {"one sum", "sum(a*b)", {{150001}, {150001}}},
    {"column sums", "sum(a*b, 0)", {{143, 2101}, {143, 2101}}},
    {"few column sums", "sum(a*b, 0)", {{30011, 7}, {30011, 1}}},
    {"rows by index", "sum(a*a[int64(b), :1], 1)", {{301, 1031}, {301}}},
    {"rows by mask", "sum(a + F.pad(b, (0, 2))[:, None], 1)", {{5, 2052}, {3}}},
    {"columns by mask", "sum(a + F.pad(b, (0, 1)), 0)", {{2052, 3}, {2}}},
    {"first maximum", "argmax(a + b, 1)", {{301, 1031}, {1031}}},
    {"rows swept twice", SWEPT("1"), {{301, 1031}, {1031}}},
    {"columns swept twice", SWEPT("0"), {{45, 3001}, {3001}}},
    {"matrix product", "a @ b", {{131, 145}, {145, 152}}},
    {"turned product", "a.T @ b.T", {{900, 70}, {61, 900}}},
    {"matrix by vector", "a @ b", {{301, 1031}, {1031}}},
    {"gather", "a[int64(b)]", {{11, 301}, {500}}},
    {"scatter", "index_add(a[:11], 0, int64(b), a)", {{500, 61}, {500}}},
    {"scan along rows", "cumsum(a + b, 1)", {{7, 20011}, {20011}}},
    {"scan down columns", "cumsum(a + b, 0)", {{143, 1031}, {1031}}},
    {"sort", "argsort(a*16 + b, dim=1, stable=True)", {{9, 10007}, {10007}}},
};
// clang-format on

const size_t loop_case_count = sizeof loop_cases / sizeof *loop_cases;
