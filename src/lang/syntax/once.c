/* The library's own formulas, parsed on first use and kept for the life of the process. */
#include "base/lock.h"
#include "base/memory.h"
#include "lang/syntax/expr.h"

typedef struct parsed_formula {
    const char *text;
    const char *const *names; /* the linker may merge equal texts that have different parameters */
    clb_expr *expr;
} parsed_formula;

static clbi_lock lock = CLBI_LOCK_INIT;
static parsed_formula *parsed;
static size_t nparsed, capacity;

static clb_status find_or_parse(const clb_expr **out, const char *text, size_t count,
                                const char *const *names)
{
    size_t i = 0;
    while (i < nparsed && (parsed[i].text != text || parsed[i].names != names))
        i++;
    if (i == nparsed) {
        CLB_TRY(CLBI_RESERVE(parsed, capacity, nparsed + 1));
        parsed[i] = (parsed_formula){.text = text, .names = names};
        CLB_TRY(clbi_expr_read(&parsed[i].expr, text, CLBI_AUTHOR_ENGINE, count, names));
        nparsed++;
    }
    *out = parsed[i].expr;
    return CLB_OK;
}

clb_status clbi_expr_parse_once(const clb_expr **out, const char *source, size_t nnames,
                                const char *const *names)
{
    clbi_lock_acquire(&lock);
    const clb_status status = find_or_parse(out, source, nnames, names);
    clbi_lock_release(&lock);
    return status;
}
