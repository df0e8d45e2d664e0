/* Tensors as text, laid out as PyTorch does with its default print options. */
#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/memory.h"
#include "io/notation.h"
#include <clbroadcast/io.h>
#include <clbroadcast/tensor.h>
#include <clbroadcast/view.h>

#include <inttypes.h>
#include <string.h>

enum {
    LINE_WIDTH = 80,
    INDENT = sizeof "tensor(" - 1,
    FULL_LIMIT = 1000, /* more elements than this, and each dimension shows only its edges */
    EDGE = 3,
    BOTH_EDGES = 2 * EDGE
};

typedef struct printer {
    clbi_text text;
    clbi_notation notation;
    bool shortened;
    char *next; /* walks the shown elements: once to fetch them, and again to print them */
} printer;

static bool is_cut(const printer *p, int64_t size)
{
    return p->shortened && size > BOTH_EDGES;
}

static int64_t count_shown(const printer *p, const clb_tensor *t)
{
    int64_t count = 1;
    for (size_t i = 0; i < clb_tensor_ndim(t); i++)
        count *= is_cut(p, clb_tensor_shape(t)[i]) ? BOTH_EDGES : clb_tensor_shape(t)[i];
    return count;
}

/* Reads only what is shown, so that printing costs the same for a tensor of any size. */
static clb_status fetch(printer *p, clb_tensor *t)
{
    if (count_shown(p, t) == clb_tensor_numel(t)) {
        CLB_TRY(clb_tensor_read(p->next, clb_tensor_nbytes(t), t));
        p->next += clb_tensor_nbytes(t);
        return CLB_OK;
    }
    const int64_t size = clb_tensor_shape(t)[0];
    const bool cut = is_cut(p, size);
    for (int64_t i = 0; i < (cut ? 2 : size); i++) {
        clb_tensor *part;
        const int64_t edge = i * (size - EDGE);
        CLB_TRY(cut ? clb_slice(&part, t, 0, edge, edge + EDGE, 1) : clb_select(&part, t, 0, i));
        const clb_status status = fetch(p, part);
        clb_tensor_release(part);
        CLB_TRY(status);
    }
    return CLB_OK;
}

static void add_separator(printer *p, size_t line_breaks, int indent)
{
    clbi_text_add(&p->text, ",");
    for (size_t i = 0; i < line_breaks; i++)
        clbi_text_add(&p->text, "\n");
    clbi_text_printf(&p->text, "%*s", line_breaks ? indent : 1, "");
}

static void add_block(printer *p, size_t ndim, const int64_t *shape, int indent)
{
    if (ndim == 0) {
        clbi_notation_add(&p->text, &p->notation, p->next);
        p->next += clb_dtype_size(p->notation.dtype);
        return;
    }
    const bool cut = is_cut(p, shape[0]);
    const int64_t per_line = clbi_max((LINE_WIDTH - indent) / (p->notation.width + 2), 1);
    clbi_text_add(&p->text, "[");
    for (int64_t i = 0; i < (cut ? BOTH_EDGES + 1 : shape[0]); i++) {
        if (i > 0)
            add_separator(p, ndim > 1 ? ndim - 1 : i % per_line == 0, indent + 1);
        if (cut && i == EDGE)
            clbi_text_add(&p->text, ndim > 1 ? "..." : " ...");
        else
            add_block(p, ndim - 1, shape + 1, indent + 1);
    }
    clbi_text_add(&p->text, "]");
}

static clb_status add_elements(printer *p, const clb_tensor *t)
{
    if (clb_tensor_numel(t) == 0) {
        clbi_text_add(&p->text, "[]");
        return CLB_OK;
    }
    const int64_t count = count_shown(p, t);
    if (count > CLBI_MAX_PRINTED)
        return CLBI_FAIL(CLB_ERROR_LIMIT,
                         "even shortened, the tensor has %" PRId64
                         " elements to print: the limit is %d",
                         count, CLBI_MAX_PRINTED);
    char *shown = clbi_alloc((size_t)count, clb_dtype_size(clb_tensor_dtype(t)));
    if (!shown)
        return CLB_ERROR_NO_MEMORY;
    p->next = shown;
    const clb_status status = fetch(p, (clb_tensor *)t); /* the views are only read */
    if (status == CLB_OK) {
        p->notation = clbi_notation_choose(clb_tensor_dtype(t), (size_t)count, shown);
        p->next = shown;
        add_block(p, clb_tensor_ndim(t), clb_tensor_shape(t), INDENT);
    }
    clbi_free(shown);
    return status;
}

/* Moves `suffix` to the end of `text`, on a new line if it would pass the margin. */
static void add_suffix(clbi_text *text, size_t *column, clbi_text *suffix)
{
    const bool wraps = *column + suffix->length + 2 > LINE_WIDTH;
    text->failed |= suffix->failed;
    if (suffix->length > 0) {
        clbi_text_printf(text, wraps ? ",\n%*s%s" : ",%*s%s", wraps ? INDENT : 1, "", suffix->data);
        *column = (wraps ? INDENT : *column + 2) + suffix->length;
    }
    clbi_text_discard(suffix);
}

static void spell_names(clbi_text *suffix, const clb_tensor *t)
{
    const int64_t ndim = (int64_t)clb_tensor_ndim(t);
    bool named = false;
    for (int64_t dim = 0; dim < ndim; dim++)
        named |= clb_tensor_dim_name(t, dim) != NULL;
    if (!named)
        return;
    for (int64_t dim = 0; dim < ndim; dim++) {
        const char *name = clb_tensor_dim_name(t, dim);
        clbi_text_add(suffix, dim ? ", " : "names=(");
        clbi_text_printf(suffix, name ? "'%s'" : "%s", name ? name : "None");
    }
    clbi_text_add(suffix, ndim == 1 ? ",)" : ")");
}

/* What the elements do not reveal: an empty tensor's shape, the dtype, and the names. */
static void add_suffixes(clbi_text *text, const clb_tensor *t)
{
    if (text->failed)
        return;
    /* PyTorch counts two columns more than the last line has. */
    const char *line_break = strrchr(text->data, '\n');
    size_t column = strlen(line_break ? line_break + 1 : text->data) + 2;
    const bool empty = clb_tensor_numel(t) == 0;
    const clb_dtype dtype = clb_tensor_dtype(t);
    clbi_text suffix = {0};
    if (empty && clb_tensor_ndim(t) != 1) {
        clbi_text_add(&suffix, "size=");
        clbi_text_add_tuple(&suffix, clb_tensor_ndim(t), clb_tensor_shape(t));
        add_suffix(text, &column, &suffix);
    }
    if (dtype != CLB_FLOAT32 &&
        (empty || (dtype != CLB_INT64 && dtype != CLB_BOOL && dtype != CLB_COMPLEX64))) {
        clbi_text_printf(&suffix, "dtype=torch.%s", clb_dtype_name(dtype));
        add_suffix(text, &column, &suffix);
    }
    spell_names(&suffix, t);
    add_suffix(text, &column, &suffix);
}

clb_status clb_tensor_format(char **out, const clb_tensor *t)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    printer p = {.shortened = clb_tensor_numel(t) > FULL_LIMIT};
    clbi_text_add(&p.text, "tensor(");
    const clb_status status = add_elements(&p, t);
    if (status != CLB_OK) {
        clbi_text_discard(&p.text);
        return status;
    }
    add_suffixes(&p.text, t);
    clbi_text_add(&p.text, ")");
    return clbi_text_finish(out, &p.text);
}
