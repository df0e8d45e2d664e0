/* The stage's operands, and the typed functions that reach them and compute. The loop has declared
 * its `scratch` memory, and LOCAL_SCRATCH says whether a work-group shares that. */

#if LOCAL_SCRATCH
#define SCRATCH __local
#else
#define SCRATCH __private
#endif

/* A position has no memory, so its first value stands in for a pointer. */
typedef struct {
    const metadata *m;
    index group, item; /* the work-group among all ranges, and the place in it */
    $each pointer:
        $pointer x$k;
    $each position:
        $type x$k;
    $each workspace:
        __global uchar *workspace;
    SCRATCH scratch *scratch;
} operands;

$sections
