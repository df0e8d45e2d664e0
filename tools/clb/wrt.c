/* The --wrt option. */
#include "wrt.h"

#include "ops/dtype.h"

#include "message.h"

#include <stdlib.h>
#include <string.h>

option_spec wrt_option(wrt_list *wrt)
{
    return (option_spec){"--wrt", NULL, "A,B", "the float operands to differentiate by",
                         .values = &wrt->words};
}

static bool has_float64(const job *work)
{
    for (const job_operand *x = work->operands; x < work->operands + work->count; x++)
        if (clbi_dtype_part(input_has_info(&x->file) ? x->file.info.dtype : x->value.dtype) ==
            CLB_FLOAT64)
            return true;
    return false;
}

/* Only a tensor has a gradient. Beside float64, a plain number must keep all its digits, or the
 * results would differ from those of `clb eval`. */
static int make_tensor(literal *value, const job *work)
{
    const bool is_complex = value->number.kind == CLB_OPERAND_COMPLEX;
    if ((value->number.kind == CLB_OPERAND_FLOAT || is_complex) && has_float64(work)) {
        double *wide = malloc(sizeof value->parts);
        if (!wide)
            return FAIL(STATUS_FAILED, "out of memory");
        wide[0] = value->parts[0];
        wide[1] = value->parts[1];
        free(value->data);
        value->data = wide;
        value->dtype = is_complex ? CLB_COMPLEX128 : CLB_FLOAT64;
        value->nbytes = clb_dtype_size(value->dtype);
    }
    value->number = clb_operand_none();
    return STATUS_DONE;
}

static int add_operand(wrt_list *wrt, job *work, const char *name, size_t length)
{
    size_t index = 0;
    while (index < work->count && (strlen(work->operands[index].name) != length ||
                                   strncmp(work->operands[index].name, name, length) != 0))
        index++;
    if (index == work->count)
        return FAIL(STATUS_USAGE, "--wrt names '%.*s', which is not an operand", (int)length, name);
    for (size_t i = 0; i < wrt->count; i++)
        if (wrt->indices[i] == index)
            return FAIL(STATUS_USAGE, "--wrt names %.*s twice", (int)length, name);
    wrt->indices[wrt->count++] = index;
    return make_tensor(&work->operands[index].value, work);
}

int wrt_resolve(wrt_list *wrt, job *work)
{
    for (size_t i = 0; i < wrt->words.count; i++) {
        const char *name = wrt->words.items[i];
        do {
            name += strspn(name, " ");
            const size_t length = strcspn(name, ",");
            TRY(add_operand(wrt, work, name, length));
            name += length;
        } while (*name++);
    }
    return STATUS_DONE;
}

const clb_operand *upstream_ones(void)
{
    static clb_operand ones[MAX_RESULTS];
    for (size_t i = 0; i < MAX_RESULTS; i++)
        ones[i] = clb_operand_float(1);
    return ones;
}
