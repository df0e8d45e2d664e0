/* The types that a stage decides. A member tN belongs to step N. */

$include loops/common/metadata.cl

/* A vector of every step's value. The compiler keeps only those that are still needed. */
typedef struct {
    $each value:
        $vector t$n;
    $unless value:
        char none;
} values;

/* The values of whole rows that later steps need. */
typedef struct {
    $each row_value:
        $vector t$n;
    $unless row_value:
        char none;
} row;

/* A vector of terms, or of their totals, for each reduction or scan. */
typedef struct {
    $each total:
        $vector t$n;
    $unless total:
        char none;
} partial;

/* The start of a line of points along the vectors' dimension. */
typedef struct {
    index offset[OPERANDS];
#if CPU_LOOPS
    index lines_ahead; /* to one whose memory may be prefetched */
#else
    index point; /* its number in the walk */
    int spacing; /* of a vector's points */
#endif
    index buffered; /* its place in the scratch memory */
    index part;     /* of a split row */
    row row;
} line;
