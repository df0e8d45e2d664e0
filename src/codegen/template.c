/* Expanding a template. */
#include "codegen/template.h"

#include "base/memory.h"
#include "codegen/embedded.h"
#include "codegen/holes.h"
#include "plan/contraction.h"
#include "plan/fragment.h"

#include <stdio.h>
#include <string.h>

/* Some lines of a template, and how to print them. */
typedef struct block {
    const char *start, *end;
    int item;
    int depth; /* how many directives enclose it; each has indented it */
    bool whole;
} block;

typedef struct word {
    char text[32];
} word;

enum { INDENT = 4 };

static clb_status expand(clbi_printer *p, block b);

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

static int indent_of(const char *line)
{
    return (int)strspn(line, " ");
}

/* What follows the prefix, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* The name of a list or a hole. It does not end in an underscore: see $op_$dtype. */
static word word_at(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_");
    length -= length > 0 && text[length - 1] == '_';
    word w = {""};
    memcpy(w.text, text, length < sizeof w.text ? length : 0);
    return w;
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

static clb_status expand_by_plan(clbi_printer *p, block body, const clbi_plan *own)
{
    const clbi_plan *plan = p->plan;
    p->plan = own;
    p->stage = own->stage;
    const clb_status status = expand(p, body);
    p->plan = plan;
    p->stage = plan->stage;
    return status;
}

/* A factor is printed by a plan of its own, since its vectors may lie along another dimension. */
static clb_status expand_for_factor(clbi_printer *p, block body)
{
    clbi_factor_plan *factor = clbi_alloc(1, sizeof *factor);
    if (!factor)
        return CLB_ERROR_NO_MEMORY;
    clbi_plan_factor(factor, p->plan, body.item);
    const clb_status status = expand_by_plan(p, body, &factor->plan);
    clbi_free(factor);
    return status;
}

/* So is a fragment. */
static clb_status expand_for_fragment(clbi_printer *p, block body)
{
    clbi_fragment_plan *fragment = clbi_alloc(1, sizeof *fragment);
    if (!fragment)
        return CLB_ERROR_NO_MEMORY;
    clbi_plan_fragment(fragment, p->plan, body.item);
    const clb_status status = expand_by_plan(p, body, &fragment->plan);
    clbi_free(fragment);
    return status;
}

static clb_status repeat(clbi_printer *p, const char *list, bool unless, block body)
{
    const word name = word_at(list);
    const bool of_factors = strcmp(name.text, "side") == 0 || strcmp(name.text, "product") == 0;
    const int count = (int)p->stage->nsteps; /* more than there are sweeps or sides */
    for (body.item = 0; body.item < count; body.item++) {
        bool has;
        if (!clbi_list_has(&has, p->plan, name.text, body.item))
            return unknown("list", list);
        if (has && unless)
            return CLB_OK;
        if (has && strcmp(name.text, "fragment") == 0)
            CLB_TRY(expand_for_fragment(p, body));
        else if (has)
            CLB_TRY(of_factors ? expand_for_factor(p, body) : expand(p, body));
    }
    body.item = 0;
    return unless ? expand(p, body) : CLB_OK;
}

/* Prints [at, end), the rest of a line, with its holes filled. */
static clb_status fill_line(clbi_printer *p, const char *at, const char *end, int item)
{
    p->indent = indent_of(at);
    for (const char *dollar; (dollar = memchr(at, '$', (size_t)(end - at)));) {
        const word name = word_at(dollar + 1);
        if (clbi_fill_lines(p, name.text, item))
            return CLB_OK;
        clbi_text_append(&p->text, at, (size_t)(dollar - at));
        if (!clbi_fill_word(p, name.text, item))
            return unknown("hole", dollar);
        at = after(dollar + 1, name.text);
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
