/* Numbers as Python writes them, and their conversion to a tensor's elements. */
#ifndef CLB_TOOL_NUMERAL_H
#define CLB_TOOL_NUMERAL_H

#include <clbroadcast/operand.h>

/* In the order in which they promote. */
typedef enum numeral_kind {
    NUMERAL_BOOL,
    NUMERAL_INTEGER,
    NUMERAL_FLOAT,
    NUMERAL_COMPLEX
} numeral_kind;

typedef struct numeral {
    const char *text;
    numeral_kind kind;
    double value;
    bool whole; /* `magnitude` holds it exactly */
    uint64_t magnitude;
    double imag;
} numeral;

/* Returns where the number ends, or NULL if `text` does not start with one. */
const char *numeral_scan(numeral *n, const char *text);

/* Whether `dtype` can take it.  */
bool numeral_fits(const numeral *n, clb_dtype dtype);

/* As a plain number, unless it is complex. An integer must fit int64 or uint64. */
clb_operand numeral_operand(const numeral *n);

/* Stores numbers that fit `dtype` in `data`. */
void numerals_store(void *data, clb_dtype dtype, size_t count, const numeral *numerals);

#endif
