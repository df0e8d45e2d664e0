/* clb_eval: expressions given as text, of which the most recent stay parsed. */
#include "base/lock.h"
#include "base/memory.h"

#include <clbroadcast/expr.h>

#include <string.h>

typedef struct recent {
    char *source;
    clb_expr *expr;
} recent;

/* Most recent first, so a loop finds its texts after a few comparisons. */
static recent recents[64];
static clbi_lock lock = CLBI_LOCK_INIT;

static clb_status find_or_parse(clb_expr **out, const char *source)
{
    size_t at = 0;
    while (at + 1 < CLBI_COUNT(recents) && recents[at].source &&
           strcmp(recents[at].source, source) != 0)
        at++;
    recent found = recents[at];
    if (!found.source || strcmp(found.source, source) != 0) {
        CLB_TRY(clb_expr_parse(&found.expr, source));
        found.source = clbi_duplicate(source, strlen(source) + 1, 1);
        if (!found.source) {
            clb_expr_release(found.expr);
            return CLB_ERROR_NO_MEMORY;
        }
        clbi_free(recents[at].source);
        clb_expr_release(recents[at].expr);
    }
    memmove(recents + 1, recents, at * sizeof *recents);
    recents[0] = found;
    *out = clb_expr_retain(found.expr);
    return CLB_OK;
}

static clb_status eval_text(clb_tensor **out, clb_tensor *dst, const char *source, size_t nargs,
                            const clb_operand *args)
{
    clb_expr *e = NULL;
    clbi_lock_acquire(&lock);
    clb_status status = find_or_parse(&e, source);
    clbi_lock_release(&lock);
    if (status == CLB_OK)
        status = dst ? clb_expr_eval_into(1, &dst, e, nargs, args)
                     : clb_expr_eval(1, out, e, nargs, args);
    clb_expr_release(e);
    return status;
}

clb_status clb_eval(clb_tensor **out, const char *source, size_t nargs, const clb_operand *args)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(source);
    return eval_text(out, NULL, source, nargs, args);
}

clb_status clb_eval_into(clb_tensor *dst, const char *source, size_t nargs, const clb_operand *args)
{
    CLBI_REQUIRE(dst);
    CLBI_REQUIRE(source);
    return eval_text(NULL, dst, source, nargs, args);
}
