/* The --wrt option of grad and explain: which operands to differentiate by. */
#ifndef CLB_TOOL_WRT_H
#define CLB_TOOL_WRT_H

#include "job.h"

/* Start from {0}. */
typedef struct wrt_list {
    word_list words; /* each a list of names, parted by commas */
    size_t count;
    size_t indices[MAX_OPERANDS];
} wrt_list;

option_spec wrt_option(wrt_list *wrt);

/* Finds the names among the operands of a job that is not yet bound. */
int wrt_resolve(wrt_list *wrt, job *work);

/* MAX_RESULTS upstream gradients of 1, which differentiate the sum of the results' elements. */
const clb_operand *upstream_ones(void);

#endif
