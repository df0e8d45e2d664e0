/* A target: all that the planner knows of a device. It is plain data, so that kernels can be
 * planned for a device that is not there. */
#ifndef CLBI_TUNE_TARGET_H
#define CLBI_TUNE_TARGET_H

#include "tune/matrix_unit.h"

/* How the work-items of a sub-group read each other's values. kernels/loops/common/shuffle.cl has a
 * section for each. */
typedef enum clbi_shuffles {
    CLBI_SHUFFLES_NONE, /* the loops take their portable form */
    CLBI_SHUFFLES_TWIN, /* the vendors' form of the loops, on any driver: for tests */
    CLBI_SHUFFLES_NVIDIA,
    CLBI_SHUFFLES_AMD,
    CLBI_SHUFFLES_INTEL,
    CLBI_SHUFFLES_KHRONOS
} clbi_shuffles;

typedef struct clbi_target {
    bool cpu_loops; /* the family: CPU-shaped or GPU-shaped */
    bool has_float64;
    bool ends_long_loops; /* silently, after 65,535 iterations of all of a work-item's loops */
    int float_width;      /* the float32 elements in a CPU's vector register */
    int subgroup_size;    /* the work-items that a GPU's shuffles reach */
    clbi_shuffles shuffles;
    clbi_matrix_unit matrix_unit; /* see clbi_target_matrix_unit */
    int registers;                /* of 32 bits, that a work-item of a GPU may use */
    bool is_plain; /* after a driver has rejected a kernel: no form that is only for speed */
    int64_t compute_units; /* a CPU's cores, or what NVIDIA calls multiprocessors */
    int64_t max_group_size;
    int64_t max_launch_items;
    int64_t max_argument_bytes;
    int64_t local_memory_bytes;
    int64_t cache_bytes; /* that a core can count on */
    uint8_t tuned[64]; /* for each loop of the table, its best configuration: see loops/tuning.h */

    /* These make tests reach every kernel. */
    int configuration;        /* if not 0, every loop that has so many takes this one */
    bool wide_indices;        /* 64-bit indices even where 32 would do */
    double most_general_cost; /* see Note [general plans] in loops/planner.c */
} clbi_target;

/* What every device can do. A description of a device starts from this. */
extern const clbi_target clbi_portable_target;

/* A typical GPU of one kind, such as "nvidia". The error lists the names. */
clb_status clbi_target_named(clbi_target *target, const char *name);

/* Whether a kernel that the driver rejects can be planned again with `is_plain`. */
static inline bool clbi_target_has_plainer_form(const clbi_target *target)
{
    return !target->cpu_loops && !target->is_plain;
}

/* The unit that may multiply factors of this dtype, or NULL. */
const clbi_matrix_unit *clbi_target_matrix_unit(const clbi_target *target, clb_dtype dtype);

/* NVIDIA's driver adds a few bytes of its own to a kernel's local memory. */
enum { CLBI_RESERVED_LOCAL_BYTES = 64 };

/* As CLB_SHUFFLES spells it. */
const char *clbi_shuffles_name(clbi_shuffles shuffles);

/* Applies CLB_KERNELS, CLB_INDEX, CLB_SHUFFLES, CLB_MATRIX_UNIT and CLB_CONFIGURATION. */
clb_status clbi_target_read_environment(clbi_target *target);

#endif
