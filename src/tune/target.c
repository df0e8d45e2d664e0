/* The named targets, and the variables that change a target. */
#include "tune/target.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const clbi_target clbi_portable_target = {
    .subgroup_size = 32,
    .registers = 128,
    .compute_units = 16,
    .max_group_size = 256,
    .max_launch_items = 1 << 30, /* ROCm refuses 2^32, and other drivers count them in an int */
    .max_argument_bytes = 1024,
    .local_memory_bytes = 32 << 10,
    .cache_bytes = 4 << 20,
    .most_general_cost = 1 << 17,
};

static const struct named_target {
    const char *name;
    clbi_shuffles shuffles;
    int subgroup_size, registers, compute_units, max_group_size, local_memory_kib;
    bool has_float64;
} named_targets[] = {
    {"nvidia", CLBI_SHUFFLES_NVIDIA, 32, 256, 132, 1024, 48, true},   /* H100 */
    {"amd-rdna3", CLBI_SHUFFLES_AMD, 32, 256, 96, 256, 64, true},     /* RX 7900 XTX */
    {"amd-rdna4", CLBI_SHUFFLES_AMD, 32, 256, 64, 256, 64, true},     /* RX 9070 XT */
    {"amd-cdna", CLBI_SHUFFLES_AMD, 64, 256, 104, 256, 64, true},     /* MI210 */
    {"intel-arc", CLBI_SHUFFLES_INTEL, 8, 128, 32, 1024, 64, false},  /* A770 */
    {"intel-xe2", CLBI_SHUFFLES_INTEL, 16, 128, 20, 1024, 128, true}, /* B580 */
    {"portable", CLBI_SHUFFLES_NONE, 32, 128, 16, 256, 32, true},
};

clb_status clbi_target_named(clbi_target *target, const char *name)
{
    for (size_t i = 0; i < CLBI_COUNT(named_targets); i++) {
        const struct named_target *row = &named_targets[i];
        if (strcmp(row->name, name) != 0)
            continue;
        *target = clbi_portable_target;
        target->shuffles = row->shuffles;
        target->subgroup_size = row->subgroup_size;
        target->registers = row->registers;
        (void)clbi_matrix_unit_parse(&target->matrix_unit, name);
        target->compute_units = row->compute_units;
        target->max_group_size = row->max_group_size;
        target->local_memory_bytes =
            ((int64_t)row->local_memory_kib << 10) - CLBI_RESERVED_LOCAL_BYTES;
        target->has_float64 = row->has_float64;
        return CLB_OK;
    }
    clbi_error_set("there is no target \"%.64s\": expected %s", name, named_targets[0].name);
    for (size_t i = 1; i < CLBI_COUNT(named_targets); i++)
        clbi_error_set("%s, %s", clb_last_error(), named_targets[i].name);
    return CLB_ERROR_ARGUMENT;
}

const clbi_matrix_unit *clbi_target_matrix_unit(const clbi_target *target, clb_dtype dtype)
{
    const clbi_matrix_unit *unit = &target->matrix_unit;
    const bool takes_it = (dtype == CLB_FLOAT16 && unit->takes_float16) ||
                          (dtype == CLB_BFLOAT16 && unit->takes_bfloat16);
    return takes_it && !target->cpu_loops && !target->is_plain ? unit : NULL;
}

/* NULL if the variable leaves the choice to the library. */
static const char *read_variable(const char *variable)
{
    const char *text = getenv(variable);
    return text && *text && strcmp(text, "auto") != 0 ? text : NULL;
}

static clb_status read_switch(bool *value, const char *variable, const char *yes, const char *no)
{
    const char *text = read_variable(variable);
    if (!text)
        return CLB_OK;
    if (strcmp(text, yes) != 0 && strcmp(text, no) != 0)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s is \"%s\": expected %s or %s", variable, text, yes,
                         no);
    *value = strcmp(text, yes) == 0;
    return CLB_OK;
}

const char *clbi_shuffles_name(clbi_shuffles shuffles)
{
    static const char *const names[] = {"none", "twin", "nvidia", "amd", "intel", "khronos"};
    return names[shuffles];
}

/* A name, and perhaps a colon and a width. */
static clb_status read_shuffles(clbi_target *target)
{
    const char *text = read_variable("CLB_SHUFFLES");
    if (!text)
        return CLB_OK;
    for (clbi_shuffles kind = CLBI_SHUFFLES_NONE; kind <= CLBI_SHUFFLES_KHRONOS; kind++) {
        for (int width = 8; width <= 64; width *= 2) {
            char with_width[16];
            (void)snprintf(with_width, sizeof with_width, "%s:%d", clbi_shuffles_name(kind), width);
            const bool has_width = strcmp(text, with_width) == 0;
            if (!has_width && strcmp(text, clbi_shuffles_name(kind)) != 0)
                continue;
            target->shuffles = kind;
            target->subgroup_size = has_width ? width : target->subgroup_size;
            return CLB_OK;
        }
    }
    return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                     "CLB_SHUFFLES is \"%s\": expected none, twin, nvidia, amd, intel or khronos, "
                     "perhaps with a width from :8 to :64",
                     text);
}

static clb_status read_matrix_unit(clbi_target *target)
{
    const char *text = read_variable("CLB_MATRIX_UNIT");
    if (!text || clbi_matrix_unit_parse(&target->matrix_unit, text))
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                     "CLB_MATRIX_UNIT is \"%s\": expected none, or nvidia, amd-rdna3, amd-rdna4, "
                     "amd-cdna, intel-arc or intel-xe2, perhaps with :twin",
                     text);
}

clb_status clbi_target_read_environment(clbi_target *target)
{
    const char *text = read_variable("CLB_CONFIGURATION");
    if (text)
        memset(target->tuned, 0, sizeof target->tuned);
    if (text && (text[0] < '1' || text[0] > '9' || text[1]))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "CLB_CONFIGURATION is \"%s\": expected 1 to 9", text);
    target->configuration = text ? text[0] - '1' : 0;
    CLB_TRY(read_shuffles(target));
    CLB_TRY(read_matrix_unit(target));
    CLB_TRY(read_switch(&target->cpu_loops, "CLB_KERNELS", "cpu", "gpu"));
    return read_switch(&target->wide_indices, "CLB_INDEX", "64", "32");
}
