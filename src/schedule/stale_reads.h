/* Keeping the elements that a stage reads after a write in place has replaced them. See Note [In
 * place] in schedule/in_place.h. */
#ifndef CLBI_SCHEDULE_STALE_READS_H
#define CLBI_SCHEDULE_STALE_READS_H

#include "schedule/builder.h"
#include "schedule/program.h"

/* The stages are plain. Each write in place has a temporary slot that `is_given`, and that stands
 * for its target as the write leaves it. Afterwards the stages name the targets themselves. The
 * builder is scratch. */
clb_status clbi_save_stale_reads(clbi_program *program, clbi_builder *builder);

#endif
