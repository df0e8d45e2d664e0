/* The life of an executable. */
#include "runtime/executable.h"

#include "base/memory.h"

static void note_reads(bool *is_read, const clbi_stage *stage)
{
    for (size_t k = 0; k < stage->ninputs; k++)
        if (!clbi_access_is_position(&stage->operands[k]))
            is_read[stage->operands[k].slot] = true;
}

clb_status clbi_executable_prepare(clbi_executable *executable, clbi_backend *backend)
{
    const clbi_program *program = &executable->program;
    size_t most_numbers = 0;
    for (size_t i = 0; i < program->nstages; i++)
        if (most_numbers < program->stages[i].nnumbers)
            most_numbers = program->stages[i].nnumbers;
    executable->tasks = clbi_alloc(program->nstages, sizeof(void *));
    executable->slots = clbi_alloc(program->nslots, sizeof *executable->slots);
    executable->numbers = clbi_alloc(most_numbers, sizeof *executable->numbers);
    executable->is_read = clbi_alloc(program->nslots, sizeof *executable->is_read);
    if (!executable->tasks || !executable->slots || !executable->numbers || !executable->is_read)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < program->nstages; i++)
        note_reads(executable->is_read, &program->stages[i]);
    for (size_t i = 0; i < program->nstages; i++)
        CLB_TRY(clbi_backend_prepare(&executable->tasks[i], backend, &program->stages[i]));
    return CLB_OK;
}

void clbi_executable_destroy(clbi_executable *executable, clbi_backend *backend)
{
    for (size_t i = 0; executable->tasks && i < executable->program.nstages; i++)
        clbi_backend_discard(backend, executable->tasks[i]);
    clbi_program_destroy(&executable->program);
    clbi_guards_destroy(&executable->guards);
    clbi_free(executable->tasks);
    clbi_free(executable->slots);
    clbi_free(executable->is_read);
    clbi_free(executable->numbers);
    clbi_free(executable);
}

void clbi_executables_shrink(clbi_cache *cache, size_t limit, clbi_backend *backend)
{
    for (clbi_cache_entry *entry; (entry = clbi_cache_evict(cache, limit));)
        clbi_executable_destroy((clbi_executable *)entry, backend);
}
