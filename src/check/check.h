/* Checking one stage that has just run against the reference. See Note [checking]. */
#ifndef CLBI_CHECK_CHECK_H
#define CLBI_CHECK_CHECK_H

#include "backend/backend.h"
#include "check/compare.h"

/* The stage must store every reduction, and no output may have replaced an input. */
clb_status clbi_check_stage(void *judge, clbi_backend *backend, const clbi_stage *stage,
                            const clbi_binding *operands, const clbi_bits *numbers);

#endif
