/* clb_eval: expressions given as text, of which the most recent stay parsed. */
#include "api/eval_text.h"

#include "base/cache.h"
#include "base/lock.h"
#include "base/memory.h"

#include <string.h>

enum { TEXTS_KEPT = 64 };

typedef struct recent {
    clbi_cache_entry entry;
    clb_expr *expr;
} recent;

static clbi_cache recents;
static clbi_lock lock = CLBI_LOCK_INIT;

static void destroy(recent *item)
{
    if (item)
        clb_expr_release(item->expr);
    clbi_free(item);
}

static clb_status find_or_parse(clb_expr **out, const char *source)
{
    const size_t bytes = strlen(source);
    recent *item = (recent *)clbi_cache_find(&recents, source, bytes);
    if (!item) {
        item = clbi_alloc(1, sizeof *item);
        clb_status status = item ? clb_expr_parse(&item->expr, source) : CLB_ERROR_NO_MEMORY;
        if (status == CLB_OK)
            status = clbi_cache_add(&recents, &item->entry, source, bytes);
        if (status != CLB_OK) {
            destroy(item);
            return status;
        }
        destroy((recent *)clbi_cache_evict(&recents, TEXTS_KEPT));
    }
    *out = clb_expr_retain(item->expr);
    return CLB_OK;
}

static clb_status parse_recent(clb_expr **out, const char *source)
{
    clbi_lock_acquire(&lock);
    const clb_status status = find_or_parse(out, source);
    clbi_lock_release(&lock);
    return status;
}

clb_status clbi_eval_text(size_t nouts, clb_tensor **outs, const char *source, size_t nargs,
                          const clb_operand *args)
{
    clb_expr *e = NULL;
    CLB_TRY(parse_recent(&e, source));
    const clb_status status = clb_expr_eval(nouts, outs, e, nargs, args);
    clb_expr_release(e);
    return status;
}

clb_status clb_eval(clb_tensor **out, const char *source, size_t nargs, const clb_operand *args)
{
    if (out)
        *out = NULL;
    CLBI_REQUIRE(source);
    return clbi_eval_text(out != NULL, out, source, nargs, args);
}

clb_status clb_eval_into(clb_tensor *dst, const char *source, size_t nargs, const clb_operand *args)
{
    CLBI_REQUIRE(dst);
    CLBI_REQUIRE(source);
    clb_expr *e = NULL;
    CLB_TRY(parse_recent(&e, source));
    const clb_status status = clb_expr_eval_into(1, &dst, e, nargs, args);
    clb_expr_release(e);
    return status;
}
