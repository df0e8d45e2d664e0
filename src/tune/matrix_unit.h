/* Matrix units: the hardware that multiplies small matrices of halves, and sums in float32.
 * kernels/loops/common/matrix_unit.cl has a section for each. */
#ifndef CLBI_TUNE_MATRIX_UNIT_H
#define CLBI_TUNE_MATRIX_UNIT_H

#include "base/error.h"

typedef enum clbi_unit_kind {
    CLBI_UNIT_NONE,
    CLBI_UNIT_NVIDIA,
    CLBI_UNIT_RDNA3,
    CLBI_UNIT_RDNA4,
    CLBI_UNIT_CDNA,
    CLBI_UNIT_ARC,
    CLBI_UNIT_XE2
} clbi_unit_kind;

enum {
    CLBI_UNIT_DEPTH = 16,
    /* Some units truncate where other hardware rounds, which loses up to two thirds of an epsilon
     * for each term. So they add fewer terms than CLBI_PLAIN_TERMS at a time. */
    CLBI_UNIT_PLAIN_TERMS = 256,
    CLBI_UNIT_CONSTANTS = 6
};

typedef struct clbi_matrix_unit {
    clbi_unit_kind kind;
    const char *name;          /* that of the named target which has it */
    int lanes, lines, columns; /* its work-items, and the sums that they hold */
    bool is_twin;              /* portable code in the unit's layout, for tests */
    bool takes_float16, takes_bfloat16;
} clbi_matrix_unit;

/* One that takes both half types, or with CLBI_UNIT_NONE neither. */
clbi_matrix_unit clbi_matrix_unit_of_kind(clbi_unit_kind kind);

/* Reads a unit's name, perhaps followed by ":twin". */
bool clbi_matrix_unit_parse(clbi_matrix_unit *unit, const char *text);

/* A macro that a kernel is compiled with. */
typedef struct clbi_constant {
    const char *name;
    int64_t value;
} clbi_constant;

/* Those that the unit's section needs, for factors of this dtype. */
void clbi_matrix_unit_constants(clbi_constant constants[CLBI_UNIT_CONSTANTS],
                                const clbi_matrix_unit *unit, clb_dtype dtype);

#endif
