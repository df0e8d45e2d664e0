/* Strict mode, and the picture of a broadcast. */
#include "graph/alignment.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The first shape that must stretch or grow to reach `result`; NULL if there is none. */
static const clbi_shape *first_stretched(int count, const clbi_shape *shapes,
                                         const clbi_shape *result)
{
    for (int i = 0; i < count; i++)
        if (shapes[i].rank > 0 && !clbi_shape_same_sizes(&shapes[i], result))
            return &shapes[i];
    return NULL;
}

static clb_status check_ranks(const char *op, int count, const clbi_shape *shapes,
                              const clbi_shape *result)
{
    const clbi_shape *longer = NULL;
    const clbi_shape *shorter = NULL;
    for (int i = 0; i < count; i++) {
        if (clbi_shape_count(&shapes[i]) >= clbi_shape_count(result))
            return CLB_OK;
        if (shapes[i].rank == result->rank)
            longer = &shapes[i];
        else if (shapes[i].rank > 0)
            shorter = &shapes[i];
    }
    if (!longer || !shorter)
        return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_SHAPE,
                     "strict mode: %s would broadcast %s with %s to %s, which is larger than "
                     "either; if that is meant, give them the same rank with unsqueeze or [None]",
                     op, clbi_shape_spell(longer).text, clbi_shape_spell(shorter).text,
                     clbi_shape_spell(result).text);
}

clb_status clbi_alignment_check(clb_strict strict, const char *op, int count,
                                const clbi_shape *shapes, const clbi_shape *result)
{
    const clbi_shape *stretched = first_stretched(count, shapes, result);
    if (strict == CLB_STRICT_OFF || !stretched)
        return CLB_OK;
    if (strict == CLB_STRICT_RANK)
        return check_ranks(op, count, shapes, result);
    return CLBI_FAIL(CLB_ERROR_SHAPE,
                     "strict mode: %s would broadcast %s to %s; if that is meant, use expand", op,
                     clbi_shape_spell(stretched).text, clbi_shape_spell(result).text);
}

typedef struct cell {
    char text[CLBI_MAX_NAME_BYTES + 32];
} cell;

/* Columns count from the right, as broadcasting aligns them. */
static int64_t size_in_column(const clbi_shape *shape, int column)
{
    return column < shape->rank ? shape->size[shape->rank - 1 - column] : 1;
}

static cell spell_cell(const clbi_shape *shape, int column, bool stretches)
{
    cell result = {""};
    const char *name =
        column < shape->rank ? clbi_name_text(shape->name[shape->rank - 1 - column]) : NULL;
    if (column < shape->rank)
        (void)snprintf(result.text, sizeof result.text, "%s%s%" PRId64 "%c", name ? name : "",
                       name ? "=" : "", size_in_column(shape, column), stretches ? '*' : ' ');
    else if (stretches)
        memcpy(result.text, ".*", sizeof ".*");
    return result;
}

typedef struct column_facts {
    int width;
    int64_t size;
    bool clashes;
} column_facts;

static column_facts survey_column(int count, const clbi_shape *shapes, int column)
{
    column_facts facts = {.size = 1};
    clbi_name name = 0;
    for (int i = 0; i < count; i++) {
        const int64_t size = size_in_column(&shapes[i], column);
        const clbi_name own =
            column < shapes[i].rank ? shapes[i].name[shapes[i].rank - 1 - column] : 0;
        facts.clashes |= size != 1 && facts.size != 1 && size != facts.size;
        facts.clashes |= own && name && own != name;
        facts.size = size != 1 ? size : facts.size;
        name = own ? own : name;
        const int width = (int)strlen(spell_cell(&shapes[i], column, true).text);
        facts.width = width > facts.width ? width : facts.width;
    }
    return facts;
}

static void draw_row(clbi_text *text, const char *label, const clbi_shape *shape, int rank,
                     const column_facts *columns)
{
    clbi_text_printf(text, "    %-10s", label);
    for (int column = rank - 1; column >= 0; column--) {
        const bool stretches = size_in_column(shape, column) == 1 && columns[column].size != 1;
        clbi_text_printf(text, " %*s", columns[column].width + 1,
                         spell_cell(shape, column, stretches).text);
    }
    clbi_text_add(text, "\n");
}

void clbi_alignment_draw(clbi_text *text, const char *op, int count, const clbi_shape *shapes,
                         const clbi_shape *result)
{
    if (result && !first_stretched(count, shapes, result))
        return;
    int rank = 0;
    for (int i = 0; i < count; i++)
        rank = shapes[i].rank > rank ? shapes[i].rank : rank;
    column_facts columns[CLBI_MAX_RANK] = {{0}};
    for (int column = 0; column < rank; column++)
        columns[column] = survey_column(count, shapes, column);

    clbi_text_printf(text, "  %s (* is stretched, . is added on the left):\n", op);
    for (int i = 0; i < count; i++) {
        char label[24];
        (void)snprintf(label, sizeof label, "operand %d", i + 1);
        if (shapes[i].rank > 0)
            draw_row(text, label, &shapes[i], rank, columns);
    }
    if (result) {
        draw_row(text, "result", result, rank, columns);
        return;
    }
    clbi_text_printf(text, "    %-10s", "clash");
    for (int column = rank - 1; column >= 0; column--)
        clbi_text_printf(text, " %*s", columns[column].width + 1,
                         columns[column].clashes ? "^ " : "");
    clbi_text_add(text, "\n");
}
