/* Short forms for the tables of workloads. */
#ifndef CLB_BENCH_SHORTHAND_H
#define CLB_BENCH_SHORTHAND_H

#include "bench/workloads.h"

// clang-format off
#define N NOT_SPLIT
#define F16(name, split, ...) {name, CLB_FLOAT16, split, .shape = {__VA_ARGS__}}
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
#define HALF .tolerance = 2e-3
// clang-format on

#endif
