/* Expanding a template. */
#include "codegen/template.h"

#include "base/memory.h"
#include "codegen/embedded.h"
#include "codegen/holes.h"
#include "plan/contraction.h"

#include <stdio.h>
#include <string.h>

/* Some lines of a template, and how to print them. */
typedef struct block {
    const char *start, *end;
    int item;
    int depth; /* how many directives enclose it; each has indented it */
    bool whole;
} block;

enum { INDENT = 4 };

static clb_status expand(clbi_printer *p, block b);

static const char *next_line(const char *line)
{
    return strchr(line, '\n') + 1;
}

static int indent_of(const char *line)
{
    return (int)strspn(line, " ");
}

/* What follows the word, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *word)
{
    return strncmp(text, word, strlen(word)) == 0 ? text + strlen(word) : NULL;
}

static clb_status unknown(const char *what, const char *text)
{
    return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "a loop's template has an unknown %s: %.*s", what,
                     (int)strcspn(text, "\n"), text);
}

/* `path` ends with its line. */
static clb_status include(clbi_printer *p, const char *path, bool whole)
{
    for (size_t i = 0; i < clbi_embedded_count; i++) {
        const clbi_embedded_file *file = &clbi_embedded_files[i];
        if (!after(path, file->path))
            continue;
        if (whole)
            CLBI_PRINT(p, "\n/* ==== kernels/%s ==== */\n", file->path);
        return expand(p, (block){file->text, strchr(file->text, '\0'), .whole = whole});
    }
    return unknown("file", path);
}

/* A factor is printed by a plan of its own, since its vectors may lie along another dimension. */
static clb_status expand_for_factor(clbi_printer *p, block body)
{
    const clbi_plan *plan = p->plan;
    clbi_factor_plan *factor = clbi_alloc(1, sizeof *factor);
    if (!factor)
        return CLB_ERROR_NO_MEMORY;
    clbi_plan_factor(factor, plan, body.item);
    p->plan = &factor->plan;
    p->stage = &factor->stage;
    const clb_status status = expand(p, body);
    p->plan = plan;
    p->stage = plan->stage;
    clbi_free(factor);
    return status;
}

static clb_status repeat(clbi_printer *p, const char *name, bool unless, block body)
{
    const clbi_template_list *list = clbi_template_lists;
    while (list->name && !(after(name, list->name) && *after(name, list->name) == ':'))
        list++;
    if (!list->name)
        return unknown("list", name);
    const int count = (int)p->stage->nsteps; /* more than there are sweeps or sides */
    for (body.item = 0; body.item < count; body.item++) {
        if (!list->has(p->plan, body.item))
            continue;
        if (unless)
            return CLB_OK;
        CLB_TRY(list->of_factors ? expand_for_factor(p, body) : expand(p, body));
    }
    return unless ? expand(p, body) : CLB_OK;
}

/* The one with the longest name that the text starts with. */
static const clbi_template_hole *find_hole(const char *text)
{
    const clbi_template_hole *found = NULL;
    for (const clbi_template_hole *hole = clbi_template_holes; hole->name; hole++)
        if (after(text, hole->name) && (!found || strlen(hole->name) > strlen(found->name)))
            found = hole;
    return found;
}

/* Prints [at, end), the rest of a line, with its holes filled. */
static clb_status fill_line(clbi_printer *p, const char *at, const char *end, int item)
{
    for (const char *dollar; (dollar = memchr(at, '$', (size_t)(end - at)));) {
        const clbi_template_hole *hole = find_hole(dollar + 1);
        if (!hole)
            return unknown("hole", dollar);
        if (hole->is_lines) {
            p->indent = indent_of(at);
            hole->print(p, item);
            return CLB_OK;
        }
        clbi_text_append(&p->text, at, (size_t)(dollar - at));
        hole->print(p, item);
        at = after(dollar + 1, hole->name);
    }
    clbi_text_append(&p->text, at, (size_t)(end - at));
    return CLB_OK;
}

static clb_status expand(clbi_printer *p, block b)
{
    for (const char *line = b.start, *end; line < b.end; line = end) {
        end = next_line(line);
        const char *text = line + indent_of(line);
        if (!b.whole && !memchr(text, '$', (size_t)(end - text)))
            continue;
        const char *each = after(text, "$each "), *unless = after(text, "$unless ");
        if (each || unless) {
            block body = {end, .depth = b.depth + 1, .whole = true};
            while (indent_of(end) > indent_of(line))
                end = next_line(end);
            body.end = end;
            CLB_TRY(repeat(p, each ? each : unless, unless, body));
        } else if (after(text, "$include ")) {
            CLB_TRY(include(p, after(text, "$include "), b.whole));
        } else {
            CLB_TRY(fill_line(p, line + (ptrdiff_t)b.depth * INDENT, end, b.item));
        }
    }
    return CLB_OK;
}

clb_status clbi_template_expand(clbi_printer *p, bool whole)
{
    char path[64];
    (void)snprintf(path, sizeof path, "loops/%s.cl", p->plan->loop_name);
    CLB_TRY(include(p, path, whole));
    if (p->text.failed)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY, "out of memory for the source of a kernel");
    return CLB_OK;
}
