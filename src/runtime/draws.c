/* Numbering draws. */
#include "runtime/draws.h"

#include "base/memory.h"

#include <clbroadcast/detail/bindings.h>

static _Thread_local clb_draw_log *log_in_use;

clb_draw_log *clb_draw_log_use(clb_draw_log *log)
{
    clb_draw_log *previous = log_in_use;
    log_in_use = log;
    return previous;
}

void clb_draw_log_clear(clb_draw_log *log)
{
    if (!log)
        return;
    clbi_free(log->numbers);
    *log = (clb_draw_log){0};
}

clb_status clbi_draws_number(clbi_guards *guards, const clb_generator *generator)
{
    if (guards->ndraws == 0)
        return CLB_OK;
    clb_draw_log *log = log_in_use;
    if (log)
        CLB_TRY(CLBI_RESERVE(log->numbers, log->capacity, guards->ndraws));
    const size_t logged = log ? log->count : 0;
    const uint64_t seed = logged > 0 ? log->seed : generator->seed;
    guards->entries[guards->seed].value.number = clb_operand_uint(seed);
    for (size_t i = 0; i < guards->ndraws; i++)
        guards->entries[guards->draws[i]].value.number =
            clb_operand_uint(i < logged ? log->numbers[i] : generator->draws + 1 + (i - logged));
    return CLB_OK;
}

void clbi_draws_use_up(const clbi_guards *guards, clb_generator *generator)
{
    clb_draw_log *log = guards->ndraws > 0 ? log_in_use : NULL;
    if (!log) {
        generator->draws += guards->ndraws;
        return;
    }
    if (log->count == 0)
        log->seed = generator->seed;
    while (log->count < guards->ndraws)
        log->numbers[log->count++] = ++generator->draws;
}
