/* How the elements of a printed tensor are spelt. As in PyTorch, all share one notation and one
 * width, chosen from the elements that are shown. */
#ifndef CLBI_IO_NOTATION_H
#define CLBI_IO_NOTATION_H

#include "base/text.h"

typedef enum clbi_float_style {
    CLBI_FLOAT_WHOLE,     /* 12. */
    CLBI_FLOAT_FIXED,     /* 12.5000 */
    CLBI_FLOAT_SCIENTIFIC /* 1.2500e+01 */
} clbi_float_style;

typedef struct clbi_notation {
    clb_dtype dtype;
    int width; /* a float that is zero or not finite may be wider */
    /* The real and the imaginary parts each have their own. A real number is the first alone. */
    clbi_float_style style[2];
    int real_width;
} clbi_notation;

clbi_notation clbi_notation_choose(clb_dtype dtype, size_t count, const void *elements);

void clbi_notation_add(clbi_text *text, const clbi_notation *notation, const void *element);

#endif
