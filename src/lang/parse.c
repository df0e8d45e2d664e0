/* Parsing a user's text: its syntax, then its names, then the number of its results. */
#include "lang/result_count.h"
#include "lang/review.h"

#include <clbroadcast/detail/bindings.h>

clb_status clb_expr_parse_with(clb_expr **out, const char *source, size_t nnames,
                               const char *const *names)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(source);
    clb_expr *e;
    CLB_TRY(clbi_expr_read(&e, source, CLBI_AUTHOR_USER, nnames, names));
    clb_status status = clbi_review(e);
    if (status == CLB_OK)
        e->nresults = clbi_evident_result_count(e);
    if (status == CLB_OK && e->nresults > CLBI_MAX_RESULTS)
        status = CLBI_FAIL(CLB_ERROR_LIMIT, "an expression can have at most %d results",
                           CLBI_MAX_RESULTS);
    if (status == CLB_OK)
        *out = e;
    else
        clb_expr_release(e);
    return status;
}

clb_status clb_expr_parse(clb_expr **out, const char *source)
{
    return clb_expr_parse_with(out, source, 0, NULL);
}

clb_status clb_expr_parse_by_value(clb_expr **out, const char *source, size_t nnames,
                                   const char *const *names)
{
    CLB_TRY(clb_expr_parse_with(out, source, nnames, names));
    (*out)->is_by_value = true;
    return CLB_OK;
}
