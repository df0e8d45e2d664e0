/* Moving a piece between its store and a packed copy, which has no gaps. */
#ifndef CLBI_BACKEND_STREAM_PACKING_H
#define CLBI_BACKEND_STREAM_PACKING_H

#include "backend/store.h"
#include "backend/stream/piece.h"

/* Returns the address of a piece that is in memory and has no gaps, or NULL for any other. */
void *clbi_store_find_packed(const clbi_store *store, const clbi_piece *piece);

clb_status clbi_store_gather(void *packed, clbi_store *store, const clbi_piece *piece);
clb_status clbi_store_scatter(clbi_store *store, const clbi_piece *piece, const void *packed);

#endif
