/* No op or cast becomes scalar code on PoCL, which would cost most of its speed and change no
 * value. It reads the machine code of the self-test's kernels, so after that test little is
 * compiled.
 *
 *     codegen_vectorised [START]
 *
 * With START, such as "isnan" or "", each call that starts so gets a kernel of its own. */
#include "support/support.h"

#include "base/memory.h"
#include "check/selftest.h"
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The marks of scalar code, as patterns for an instruction. */
static const struct mark {
    const char *pattern;
    bool may_convert; /* between 64-bit integers and floats, which takes AVX-512 */
} marks[] = {
    {"call", false},       {"div", false},         {"idiv", false},       {"v*comis[sd]", false},
    {"vcmp*s[sd]", false}, {"vadds[sd]", true},    {"vsubs[sd]", true},   {"vmuls[sd]", false},
    {"vdivs[sd]", false},  {"vsqrts[sd]", false},  {"vmins[sd]", false},  {"vmaxs[sd]", false},
    {"vrounds?", false},   {"vrndscales?", false}, {"vf*[0-9]s?", false}, {"vcvts[sd]2s?", false},
    {"vcvt*si2s*", true},  {"vcvt*2*si", true},    {"vpinsr[bw]", false}, {"vpinsr[dq]", false},
    {"vinsertps", true},   {"set*", false},
};

/* Of one mark. A few serve plain numbers and the loop, but a scalar op has one for each element. */
enum { TOO_MANY = 12 };

typedef struct listing {
    int counts[CLBI_COUNT(marks)];
    int instructions;
    bool has_avx512;
} listing;

typedef struct subject {
    clb_context *ctx;
    clb_operand operands[CLBI_SELFTEST_OPERANDS];
} subject;

static const char *start; /* or NULL */

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, 0) == 0;
}

/* PoCL loads each kernel as a library. Gives one that no earlier call has given, or NULL. */
static const char *new_kernel(void)
{
    static char seen[1 << 20], line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    char *path = NULL;
    while (!path && fgets(line, sizeof line, maps))
        if (matches("*/stage.so\n", line) && !strstr(seen, strchr(line, '/')))
            path = strchr(line, '/');
    assert_int_equal(fclose(maps), 0);
    if (path) {
        const size_t used = strlen(seen), length = strlen(path);
        assert_true(used + length < sizeof seen);
        memcpy(seen + used, path, length + 1);
        path[length - 1] = '\0';
    }
    return path;
}

/* Only the loop's own function counts: see Note [Rare scalar code]. */
static void disassemble(listing *code, const char *path)
{
    assert_int_equal(setenv("KERNEL", path, 1), 0);
    FILE *text = popen( // NOLINT(cert-env33-c): a fixed command
        "objdump --disassemble=work_item --no-show-raw-insn \"$KERNEL\"", "r");
    assert_non_null(text);
    char line[512], name[32];
    while (fgets(line, sizeof line, text)) {
        if (sscanf(line, " %*[0-9a-f]:\t%31s", name) != 1)
            continue;
        code->instructions++;
        code->has_avx512 |= strstr(line, "%zmm") || strstr(line, "%k");
        for (size_t m = 0; m < CLBI_COUNT(marks); m++)
            code->counts[m] += matches(marks[m].pattern, name);
    }
    assert_int_equal(pclose(text), 0);
}

/* Of the kernels that these calls are the first to run. */
static listing code_of(const subject *s, const clbi_selftest_call *calls, size_t count)
{
    CLB_AUTO(clb_expr) *e = NULL;
    clb_check_report report = {.struct_size = sizeof report};
    assert_ok(clbi_selftest_parse(&e, calls, count));
    assert_ok(clb_expr_check(&report, e, CLBI_SELFTEST_OPERANDS, s->operands));
    listing code = {0};
    for (const char *path = new_kernel(); path; path = new_kernel())
        disassemble(&code, path);
    assert_true(code.instructions > 0 || count < CLBI_SELFTEST_BATCH);
    return code;
}

static bool converts_long_integers(clb_dtype dtype, const clbi_selftest_call *calls, size_t count)
{
    const bool is_long = dtype == CLB_INT64 || dtype == CLB_UINT64;
    const bool is_float = clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT;
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= (is_long && matches("a.to(*float*)", calls[i].text)) ||
                 (is_float && matches("a.to(*int64)", calls[i].text));
    return found;
}

/* Says what is scalar in some calls, and then in each half of them, down to the culprits. */
static bool is_vectorised(const subject *s, const clbi_selftest_call *calls, size_t count)
{
    const clb_dtype dtype = clb_tensor_dtype(s->operands[0].as.tensor);
    const listing code = code_of(s, calls, count);
    const bool must_convert = !code.has_avx512 && converts_long_integers(dtype, calls, count);
    bool passes = true;
    for (size_t m = 0; m < CLBI_COUNT(marks); m++) {
        if (code.counts[m] < TOO_MANY || (must_convert && marks[m].may_convert))
            continue;
        print_error("%s, %zu calls from %s on: %d of %s\n", clb_dtype_name(dtype), count,
                    calls->text, code.counts[m], marks[m].pattern);
        passes = false;
    }
    if (!passes && count > 1) {
        (void)is_vectorised(s, calls, count / 2);
        (void)is_vectorised(s, calls + count / 2, count - count / 2);
    }
    return passes;
}

static int count_failures(clb_context *ctx, clb_dtype dtype)
{
    static clbi_selftest_calls calls;
    clbi_selftest_list(&calls, dtype, true);
    while (!calls.items[calls.count - 1].is_elementwise)
        calls.count--;
    subject s = {.ctx = ctx};
    assert_ok(clbi_selftest_operands(s.operands, ctx, dtype, CLBI_SELFTEST_RANDOM_VALUES));
    int failures = 0;
    for (size_t first = 0, count = 0; first < calls.count; first += count) {
        count = start ? 1 : clbi_selftest_batch_size(&calls, first);
        if (!start || strncmp(calls.items[first].text, start, strlen(start)) == 0)
            failures += !is_vectorised(&s, &calls.items[first], count);
    }
    clbi_selftest_release(s.operands);
    return failures;
}

static void need_pocl_with_avx2(clb_context *ctx)
{
    clb_device_info device = {.struct_size = sizeof device};
    assert_ok(clb_context_get_device(&device, ctx));
#if defined(__x86_64__) && defined(__linux__)
    if (strstr(device.platform, "Portable") && __builtin_cpu_supports("avx2"))
        return;
#endif
    skip();
}

static void no_op_or_cast_is_scalar(void **state)
{
    need_pocl_with_avx2(*state);
    int failures = 0;
    for (clb_dtype dtype = 0; dtype < (int)CLBI_REAL_DTYPE_COUNT; dtype++)
        failures += count_failures(*state, dtype);
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv)
{
    start = argc > 1 ? argv[1] : NULL;
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_op_or_cast_is_scalar)};
    return run_on_engine(tests, ENGINE_CPU_LOOPS);
}
