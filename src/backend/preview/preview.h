/* The back end behind clb_context_options.target. It schedules and explains as the OpenCL back end
 * would on a GPU of that kind, and leaves all else to the reference. */
#ifndef CLBI_BACKEND_PREVIEW_PREVIEW_H
#define CLBI_BACKEND_PREVIEW_PREVIEW_H

#include "backend/backend.h"

clb_status clbi_preview_create(clbi_backend **out, const clb_context_options *options);

#endif
