/* The --wrt option. */
#include "wrt.h"

#include "message.h"

#include <string.h>

option_spec wrt_option(wrt_list *wrt)
{
    return (option_spec){"--wrt", NULL, "A,B", "the float operands to differentiate by",
                         .values = &wrt->words};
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
    work->operands[index].value.number = clb_operand_none(); /* only a tensor has a gradient */
    return STATUS_DONE;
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
