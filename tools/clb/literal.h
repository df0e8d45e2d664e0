/* Values that are spelt out on the command line:
 *
 *     0.5   True   1_000     a plain number
 *     [[1,2],[3,4]]          a tensor of bool, int64 or float32, as torch.tensor would choose
 *     [[1 2] [3 4]]          the same, as NumPy's print() shows it
 *     uint8:[1,2]   int8:3   a tensor of that dtype
 *     tensor([9, 8], dtype=torch.int8)   array([1., 2.])   np.float32(1.5)
 *                            a tensor as this command, PyTorch or NumPy prints it
 *     float32:(64,256)       a shape without elements */
#ifndef CLB_TOOL_LITERAL_H
#define CLB_TOOL_LITERAL_H

#include <clbroadcast/operand.h>

enum { MAX_RANK = 32 };

typedef struct literal {
    clb_operand number; /* none, unless it is a plain number; the rest then holds it as 0-d */
    double parts[2];    /* of a complex `number`, whose own pointer to them is not set */
    clb_dtype dtype;
    size_t ndim;
    int64_t shape[MAX_RANK];
    char *names[MAX_RANK]; /* of the dimensions; NULL for one without */
    void *data;            /* row-major; NULL for a shape without elements */
    size_t nbytes;
    char problem[160]; /* after a failure */
} literal;

/* Whether `text` is meant as a literal, well formed or not, even if a file has that name. */
bool is_literal(const char *text);

/* Whether `text` is more likely a literal, well formed or not, than a missing file's name. */
bool resembles_literal(const char *text);

/* Prints nothing. After a failure there is nothing to release. */
bool literal_parse(literal *value, const char *text);

/* The tensor with the literal's elements and names, or a placeholder for a shape. */
clb_status literal_to_tensor(clb_tensor **out, clb_context *ctx, const literal *value);

void literal_release(literal *value);

#endif
