/* Values that are spelt out on the command line:
 *
 *     0.5   True            a plain number
 *     [[1,2],[3,4]]         a tensor of bool, int64 or float32, as torch.tensor would choose
 *     uint8:[1,2]   int8:3  a tensor of that dtype
 *     float32:(64,256)      a shape without elements */
#ifndef CLB_TOOL_LITERAL_H
#define CLB_TOOL_LITERAL_H

#include <clbroadcast/operand.h>

enum { MAX_RANK = 32 };

typedef struct literal {
    clb_operand number; /* none, unless it is a plain number; the rest then holds it as 0-d */
    clb_dtype dtype;
    size_t ndim;
    int64_t shape[MAX_RANK];
    void *data; /* row-major; NULL for a shape without elements */
    size_t nbytes;
    char problem[160]; /* after a failure */
} literal;

/* Whether `text` is meant as a literal, well formed or not, and not as a file name. */
bool is_literal(const char *text);

/* Prints nothing. After a failure there is nothing to release. */
bool literal_parse(literal *value, const char *text);

void literal_release(literal *value);

#endif
