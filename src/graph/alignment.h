/* Broadcasting as the user meets it: strict mode, and the picture that `explain` draws. */
#ifndef CLBI_GRAPH_ALIGNMENT_H
#define CLBI_GRAPH_ALIGNMENT_H

#include "base/text.h"
#include "shape/shape.h"
#include <clbroadcast/context.h>

/* Refuses the broadcast of `shapes` to `result` if the strict level forbids it. */
clb_status clbi_alignment_check(clb_strict strict, const char *op, int count,
                                const clbi_shape *shapes, const clbi_shape *result);

/* Draws the shapes one under another, marking what stretches and what clashes. `result` is NULL if
 * they do not broadcast. It draws nothing if no tensor stretches. */
void clbi_alignment_draw(clbi_text *text, const char *op, int count, const clbi_shape *shapes,
                         const clbi_shape *result);

#endif
