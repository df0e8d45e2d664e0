/* Reading one member of an .npz archive, through libzip. */
#ifndef CLB_TOOL_NPZ_H
#define CLB_TOOL_NPZ_H

#include <stddef.h>
#include <stdint.h>

typedef struct npz_member npz_member;

/* `key` is the name that numpy.load shows; NULL or a wrong one has the archive's keys listed. */
int npz_open(npz_member **out, uint64_t *nbytes, const char *path, const char *key);

/* Like a clb_read_fn. The checksum is compared only on reading past the last byte. */
int64_t npz_read(npz_member *member, void *data, size_t nbytes);

/* Why the latest read failed. */
const char *npz_problem(npz_member *member);

void npz_close(npz_member *member);

#endif
