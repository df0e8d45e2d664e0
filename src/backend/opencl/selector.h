/* Selectors: their syntax, which devices each term matches and in what order, and the default. */
#ifndef CLBI_BACKEND_OPENCL_SELECTOR_H
#define CLBI_BACKEND_OPENCL_SELECTOR_H

#include "backend/opencl/device.h"

typedef enum clbi_term_kind {
    CLBI_TERM_AUTO,
    CLBI_TERM_GPU,
    CLBI_TERM_CPU,
    CLBI_TERM_REFERENCE,
    CLBI_TERM_INDEX,
    CLBI_TERM_PAIR,
    CLBI_TERM_NAME
} clbi_term_kind;

/* What stands between two commas, without the spaces around it. */
typedef struct clbi_term {
    clbi_term_kind kind;
    const char *text;
    size_t length;
} clbi_term;

clb_status clbi_selector_check(const char *selector);

/* Reads the term at `cursor`, and returns the next one's place, or NULL after the last. */
const char *clbi_term_read(clbi_term *term, const char *cursor);

/* The best device that matches and ranks after `previous`, which is NULL at first; or NULL. */
const clbi_device *clbi_term_next_match(const clbi_term *term, const clb_device_list *list,
                                        const clbi_device *previous);

/* clb_selector_get_default, which also says in *origin where the selector came from. */
clb_status clbi_selector_default(char **out, const char **origin);

#endif
