/* The calls of a back end that have a default, and binding a stage that is made from another. */
#include "backend/backend.h"

clb_status clbi_backend_prepare(clbi_task **out, clbi_backend *backend, const clbi_stage *stage)
{
    if (backend->calls->prepare)
        return backend->calls->prepare(out, backend, stage);
    *out = (clbi_task *)stage;
    return CLB_OK;
}

void clbi_backend_discard(clbi_backend *backend, clbi_task *task)
{
    if (task && backend->calls->discard)
        backend->calls->discard(backend, task);
}

void clbi_bind_derived(clbi_binding *operands, clbi_bits *own_numbers, const clbi_stage *derived,
                       const clbi_binding *slots, const clbi_bits *numbers)
{
    for (size_t k = 0; k < derived->noperands; k++) {
        const clbi_access *access = &derived->operands[k];
        operands[k] = slots[clbi_access_is_position(access) ? ~access->slot : access->slot];
    }
    for (size_t i = 0; i < derived->nnumbers; i++) {
        const clbi_number *number = &derived->numbers[i];
        own_numbers[i] = number->source < 0 ? clbi_number_to_bits(number->constant, number->dtype)
                                            : numbers[number->source];
    }
}
