/* Writing out the coordinates of pairs, as in sum((p[:, None] - q)**2, -1).
 *
 * Such a value is several times as large as what it is computed from, and its last dimension is
 * only a few coordinates. A reduction over those would have to store a number for each pair, and a
 * reduction that keeps them would compute what they share once for each. So each coordinate gets
 * nodes of its own. The sum over them is then plain arithmetic, which fuses with whatever reduces
 * the pairs. */
#ifndef CLBI_SCHEDULE_COORDINATES_H
#define CLBI_SCHEDULE_COORDINATES_H

#include "graph/graph.h"

/* If there are such reductions, it builds the graph again and renumbers the results. */
clb_status clbi_write_out_coordinates(clbi_graph *graph, size_t nresults, int *results);

#endif
