/* Spans: runs of bytes, by address or by offset. */
#ifndef CLBI_BASE_SPAN_H
#define CLBI_BASE_SPAN_H

#include "base/arithmetic.h"

/* From `begin` to just before `end`. {0} is empty. */
typedef struct clbi_span {
    int64_t begin, end;
} clbi_span;

static inline bool clbi_spans_overlap(clbi_span a, clbi_span b)
{
    return clbi_max(a.begin, b.begin) < clbi_min(a.end, b.end);
}

/* The shortest span that holds both. */
static inline clbi_span clbi_span_hull(clbi_span a, clbi_span b)
{
    if (a.begin == a.end || b.begin == b.end)
        return a.begin == a.end ? b : a;
    return (clbi_span){clbi_min(a.begin, b.begin), clbi_max(a.end, b.end)};
}

#endif
