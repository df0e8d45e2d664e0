/* What the plugin in counter.cpp hands to the program that it runs under. */
#ifndef TESTS_TRAFFIC_COUNTS_H
#define TESTS_TRAFFIC_COUNTS_H

#include <stdint.h>

enum { SECTOR_BYTES = 32 };

/* Each is a sum over launches. */
typedef struct traffic_counts {
    uint64_t moved;         /* distinct sectors of global memory read, and those written */
    uint64_t requested;     /* sectors, counted anew in each request */
    uint64_t needed;        /* the fewest that could hold each request's bytes */
    uint64_t passes;        /* over the banks of local memory */
    uint64_t needed_passes; /* the fewest that could serve each request's words */
} traffic_counts;

/* The plugin exports one of these under the name `take_counts`. It starts the counts afresh. */
typedef void take_counts_function(traffic_counts *out);

#endif
