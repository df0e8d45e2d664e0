/* Proving that a device works, and that a vendor's shuffles and matrix unit do on it. Some drivers
 * list devices that they cannot compile for, and PoCL without a linker on PATH reports success and
 * runs nothing. */
#include "backend/opencl/compiler.h"
#include "backend/opencl/disk_cache.h"
#include "base/arithmetic.h"
#include "base/hash.h"
#include "base/memory.h"
#include "codegen/embedded.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REMEMBERED = 16 };

static clbi_lock lock = CLBI_DRIVER_LOCK_INIT;
static uint64_t proven[REMEMBERED]; /* hashes of keys, for when the disk cache is of no use */
static size_t nproven;

/* A kernel with one argument, which it changes in place. */
typedef struct trial {
    const char *source;
    void *data;
    size_t bytes;
    size_t items, group_size;
} trial;

/* That a vendor's section works. */
typedef struct claim {
    const clbi_target *target;
    clb_dtype dtype; /* of a matrix unit's factors */
    size_t group_size;
    char *source;
} claim;

static clb_status run_in(clbi_opencl *cl, clbi_buffer *buffer, const trial *t)
{
    CLB_TRY(cl->base.calls->write(&cl->base, buffer, 0, t->data, t->bytes));
    cl_kernel kernel;
    CLB_TRY(clbi_compiler_build_afresh(&kernel, cl, t->source));
    const cl_mem *memory = &((clbi_opencl_buffer *)buffer)->memory;
    clb_status status =
        clbi_opencl_check("clSetKernelArg", clSetKernelArg(kernel, 0, sizeof *memory, memory));
    if (status == CLB_OK)
        status = clbi_opencl_enqueue(cl, kernel, t->items, t->group_size);
    (void)clReleaseKernel(kernel);
    CLB_TRY(status);
    return cl->base.calls->read(&cl->base, t->data, buffer, 0, t->bytes);
}

/* It runs in a context of its own, so that a failure harms no other. */
static clb_status run(const clbi_device *device, const trial *t)
{
    clbi_backend *backend;
    CLB_TRY(clbi_opencl_open(&backend, device, NULL, &(clb_context_options){0}));
    clbi_buffer *buffer;
    clb_status status = backend->calls->allocate(&buffer, backend, t->bytes);
    if (status == CLB_OK) {
        status = run_in((clbi_opencl *)backend, buffer, t);
        backend->calls->release(backend, buffer);
    }
    backend->calls->destroy(backend);
    return status;
}

/* It needs what every kernel needs: OpenCL C 1.2, 64-bit integers and the host's byte order. */
static clb_status try_device(const clbi_device *device, const claim *unused)
{
    static const char source[] = "__kernel void " CLBI_KERNEL_NAME "(__global ulong *x)\n"
                                 "{\n"
                                 "    x[get_global_id(0)] += 0xffffffffUL;\n"
                                 "}\n";
    (void)unused;
    uint64_t values[] = {0, 1, 2, 3};
    CLB_TRY(run(device, &(trial){source, values, sizeof values, CLBI_COUNT(values), 1}));
    for (uint64_t i = 0; i < CLBI_COUNT(values); i++)
        if (values[i] != i + UINT32_MAX)
            return CLBI_FAIL(CLB_ERROR_DEVICE,
                             "a test kernel gave a wrong result (PoCL does that if it cannot find "
                             "`ld` on PATH: install binutils)");
    return CLB_OK;
}

/* Each word names, in its low bits, the lane that its work-item reads from. */
static uint32_t word_at(size_t place)
{
    return (uint32_t)(clbi_hash(CLBI_HASH_START, &place, sizeof place) >> 16);
}

enum { MOST_ITEMS = 256, ROUNDS = 8 };

static clb_status try_shuffles(const clbi_device *device, const claim *c)
{
    const size_t group = c->group_size, width = (size_t)c->target->subgroup_size;
    uint32_t words[ROUNDS * MOST_ITEMS];
    for (size_t i = 0; i < ROUNDS * group; i++)
        words[i] = word_at(i);
    CLB_TRY(run(device, &(trial){c->source, words, ROUNDS * group * sizeof *words, group, group}));
    for (size_t i = 0; i < ROUNDS * group; i++)
        if (words[i] != word_at(i - i % width + word_at(i) % width))
            return CLBI_FAIL(CLB_ERROR_DEVICE, "the shuffles gave a wrong result");
    return CLB_OK;
}

/* What prove_matrix_unit.cl works on, by sub-group, way and side. */
enum { SUBGROUPS = 2, SIDE = 32 };

typedef struct squares {
    uint16_t factors[SUBGROUPS][2][2][SIDE][SIDE];
    float sums[SUBGROUPS][SIDE][SIDE];
} squares;

/* The magnitudes are from 1 to 2, with random digits. But the last sub-group's left factors of
 * float16 are subnormal: those are common, and the unit of AMD's MI200 takes them for 0. */
static void fill_factors(squares *s, clb_dtype dtype)
{
    uint16_t *bits = (uint16_t *)s->factors;
    for (size_t i = 0; i < sizeof s->factors / sizeof *bits; i++) {
        const size_t square = i / SIDE / SIDE;
        const bool is_subnormal = square / 4 == SUBGROUPS - 1 && square % 2 == 1;
        bits[i] =
            (uint16_t)(dtype == CLB_BFLOAT16 ? (word_at(i) & 0x807f) | 0x3f80
                                             : (word_at(i) & 0x83ff) | (is_subnormal ? 0 : 0x3c00));
    }
}

/* Of bits that fill_factors made. */
static double value_of(uint16_t bits, clb_dtype dtype)
{
    const double magnitude = dtype == CLB_BFLOAT16 ? 1 + (bits & 0x7f) * 0x1p-7
                             : bits & 0x3c00       ? 1 + (bits & 0x3ff) * 0x1p-10
                                                   : (bits & 0x3ff) * 0x1p-24;
    return bits & 0x8000 ? -magnitude : magnitude;
}

/* It may lose what CLBI_UNIT_PLAIN_TERMS allows for. */
static bool sum_is_right(const squares *s, clb_dtype dtype, int subgroup, int line, int column)
{
    const uint16_t(*deep)[SIDE][SIDE] = s->factors[subgroup][0];
    const uint16_t(*across)[SIDE][SIDE] = s->factors[subgroup][1];
    double sum = 0, magnitudes = 0;
    for (int k = 0; k < CLBI_UNIT_DEPTH; k++) {
        const double x = value_of(deep[0][column][k], dtype) * value_of(deep[1][line][k], dtype);
        const double y =
            value_of(across[0][k][column], dtype) * value_of(across[1][k][line], dtype);
        sum += x + y;
        magnitudes += fabs(x) + fabs(y);
    }
    const double epsilons = 2 * CLBI_UNIT_DEPTH * 2.0 / 3;
    return fabs(s->sums[subgroup][line][column] - sum) <= epsilons * FLT_EPSILON * magnitudes;
}

static clb_status try_matrix_unit(const clbi_device *device, const claim *c)
{
    const clbi_matrix_unit *unit = &c->target->matrix_unit;
    squares *s = clbi_alloc(1, sizeof *s);
    if (!s)
        return CLB_ERROR_NO_MEMORY;
    fill_factors(s, c->dtype);
    clb_status status =
        run(device, &(trial){c->source, s, sizeof *s, c->group_size, c->group_size});
    for (int i = 0; i < SUBGROUPS * unit->lines * unit->columns && status == CLB_OK; i++)
        if (!sum_is_right(s, c->dtype, i / unit->columns / unit->lines,
                          i / unit->columns % unit->lines, i % unit->columns))
            status = CLBI_FAIL(CLB_ERROR_DEVICE, "the matrix unit gave a wrong result");
    clbi_free(s);
    return status;
}

typedef clb_status (*attempt)(const clbi_device *device, const claim *c);

static clb_status recall_or_try(attempt try_it, const clbi_device *device, const claim *c,
                                const char *key)
{
    const uint64_t hash = clbi_hash(CLBI_HASH_START, key, strlen(key));
    for (size_t i = 0; i < nproven && i < REMEMBERED; i++)
        if (proven[i] == hash)
            return CLB_OK;
    uint64_t cache_bytes;
    CLB_TRY(clbi_disk_cache_limit(&cache_bytes));
    size_t bytes;
    unsigned char *record = cache_bytes ? clbi_disk_cache_load(&bytes, key) : NULL;
    if (!record) {
        CLB_TRY(try_it(device, c));
        clbi_disk_cache_store(key, "", 0, cache_bytes);
    }
    clbi_free(record);
    proven[nproven++ % REMEMBERED] = hash;
    return CLB_OK;
}

/* A proof holds for one device and driver, and for what the `words` say. */
static clb_status prove(attempt try_it, const clbi_device *device, const claim *c,
                        const char *words)
{
    clbi_identity identity;
    clbi_device_identify(&identity, device);
    char key[sizeof identity.text + 128];
    (void)snprintf(key, sizeof key, "%s%s", identity.text, words);
    clbi_lock_acquire(&lock);
    const clb_status status = recall_or_try(try_it, device, c, key);
    clbi_lock_release(&lock);
    return status;
}

static uint64_t hash_of(const char *text)
{
    return text ? clbi_hash(CLBI_HASH_START, text, strlen(text)) : 0;
}

clb_status clbi_device_prove(const clbi_device *device)
{
    char words[128];
    (void)snprintf(words, sizeof words, "works as %s with PATH %016" PRIx64, device->selector,
                   hash_of(getenv("PATH")));
    return prove(try_device, device, NULL, words);
}

/* A vendor's section, and how to try it. */
typedef struct section {
    const char *file, *kernel;
    attempt try_it;
} section;

static bool section_works(const section *s, const clbi_device *device, claim c, size_t count,
                          const clbi_constant *constants)
{
    clbi_text text = {0};
    for (size_t i = 0; i < count; i++)
        clbi_text_printf(&text, "#define %s %" PRId64 "\n", constants[i].name, constants[i].value);
    clbi_text_printf(&text, "#define GROUP %zu\n#define CPU_LOOPS 0\n%s%s%s%s", c.group_size,
                     clbi_embedded_text("prelude.cl"), clbi_embedded_text(s->file),
                     clbi_embedded_text("loops/common/gpu_attributes.cl"),
                     clbi_embedded_text(s->kernel));
    if (clbi_text_finish(&c.source, &text) != CLB_OK)
        return false;
    char words[128];
    (void)snprintf(words, sizeof words, "runs %s as %016" PRIx64, s->kernel, hash_of(c.source));
    const bool works = prove(s->try_it, device, &c, words) == CLB_OK;
    clbi_free(c.source);
    return works;
}

static bool shuffles_work(const clbi_device *device, const clbi_target *target)
{
    static const section shuffles = {"loops/common/shuffle.cl", "prove_shuffles.cl", try_shuffles};
    const int64_t group = clbi_power_of_two_from(target->max_group_size / 2 + 1, MOST_ITEMS);
    const clbi_constant constants[] = {{"SHUFFLES", target->shuffles},
                                       {"SHUFFLE_WIDTH", target->subgroup_size},
                                       {"ROUNDS", ROUNDS}};
    return group >= target->subgroup_size &&
           section_works(&shuffles, device, (claim){.target = target, .group_size = (size_t)group},
                         CLBI_COUNT(constants), constants);
}

static bool matrix_unit_works(const clbi_device *device, const clbi_target *target, clb_dtype dtype)
{
    static const section matrix_unit = {"loops/common/matrix_unit.cl", "prove_matrix_unit.cl",
                                        try_matrix_unit};
    const clbi_matrix_unit *unit = &target->matrix_unit;
    clbi_constant constants[1 + CLBI_UNIT_CONSTANTS] = {{"SIDE", SIDE}};
    clbi_matrix_unit_constants(constants + 1, unit, dtype);
    const claim c = {
        .target = target, .dtype = dtype, .group_size = SUBGROUPS * (size_t)unit->lanes};
    return section_works(&matrix_unit, device, c, CLBI_COUNT(constants), constants);
}

/* A twin is portable, and needs no proof. */
static void drop_what_fails(clbi_target *target, const clbi_device *device)
{
    if (target->shuffles > CLBI_SHUFFLES_TWIN && !shuffles_work(device, target))
        target->shuffles = CLBI_SHUFFLES_NONE;
    clbi_matrix_unit *unit = &target->matrix_unit;
    if (unit->kind == CLBI_UNIT_NONE || unit->is_twin)
        return;
    unit->takes_float16 = matrix_unit_works(device, target, CLB_FLOAT16);
    unit->takes_bfloat16 = matrix_unit_works(device, target, CLB_BFLOAT16);
}

clb_status clbi_opencl_create(clbi_backend **out, const clbi_device *device, cl_command_queue queue,
                              const clb_context_options *options)
{
    CLB_TRY(clbi_opencl_open(out, device, queue, options));
    clbi_target *target = &((clbi_opencl *)*out)->target;
    if (target->cpu_loops)
        return CLB_OK;
    clbi_saved_error saved;
    clbi_error_save(&saved);
    drop_what_fails(target, device);
    clbi_error_restore(&saved);
    return CLB_OK;
}
