/* Running a stage on the host, one point at a time. */
#ifndef CLBI_BACKEND_REFERENCE_INTERPRETER_H
#define CLBI_BACKEND_REFERENCE_INTERPRETER_H

#include "schedule/stage.h"

typedef struct clbi_host_operand {
    unsigned char *data; /* NULL for a position */
    int64_t offset;
} clbi_host_operand;

clb_status clbi_reference_run(const clbi_stage *stage, const clbi_host_operand *operands,
                              const clbi_bits *numbers);

#endif
