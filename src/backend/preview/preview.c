/* The reference, with a target's policy and explanations. */
#include "backend/preview/preview.h"

#include "backend/reference/reference.h"
#include "loops/planner.h"

#include <stdio.h>

typedef struct preview {
    clbi_backend base;
    clbi_backend_calls calls;
    clbi_target target;
    char name[64];
} preview;

static clb_status explain(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                          bool with_source)
{
    return clbi_loops_explain(text, stage, &((const preview *)backend)->target, with_source);
}

clb_status clbi_preview_create(clbi_backend **out, const clb_context_options *options)
{
    clbi_target target;
    CLB_TRY(clbi_target_named(&target, options->target));
    CLB_TRY(clbi_target_read_environment(&target));
    target.cpu_loops = false;
    preview *own = clbi_alloc(1, sizeof *own);
    if (!own)
        return CLB_ERROR_NO_MEMORY;
    clbi_reference_start(&own->base, options);
    own->target = target;
    own->calls = *own->base.calls;
    own->calls.explain = explain;
    (void)snprintf(own->name, sizeof own->name, "the target %s", options->target);
    own->base.calls = &own->calls;
    own->base.device.name = own->name;
    own->base.device.has_float64 = target.has_float64;
    own->base.policy = clbi_loops_policy(&own->target, UINT32_MAX);
    *out = &own->base;
    return CLB_OK;
}
