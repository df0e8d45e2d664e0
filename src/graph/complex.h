/* Complex numbers in the graph.
 *
 * Note [Complex]
 * While a text runs, and while its gradients are taken, a complex tensor is one node like any
 * other. Two kinds of node pass between it and its real parts. Just before scheduling,
 * graph/pairs.h builds the graph again from real nodes alone, so no stage has a complex dtype.
 *
 * Three things are refused, so that no formula for real numbers gives a wrong value: an op that
 * does not take complex numbers, a cast that would drop the imaginary part, and a node that
 * pairs.c has no rule for. lang/builtins/complex.c lists the library's functions that take them.
 *
 * PyTorch's gradient of z = x + iy is dL/dx + i dL/dy. The reverse pass carries the conjugate of
 * that, for which the rule of every analytic op is the one for real numbers. */
#ifndef CLBI_GRAPH_COMPLEX_H
#define CLBI_GRAPH_COMPLEX_H

#include "graph/graph.h"

/* The ways to see memory as another dtype. The first two are also the codes of CLBI_NODE_PART. */
typedef enum clbi_lens {
    CLBI_NO_LENS,
    CLBI_LENS_REAL,
    CLBI_LENS_IMAG,
    CLBI_LENS_PAIRS,  /* view_as_real */
    CLBI_LENS_COMPLEX /* view_as_complex */
} clbi_lens;

/* Both parts are float32 or both float64, and they broadcast. */
clb_status clbi_graph_complex(int *out, clbi_graph *graph, int real, int imag);

/* The complex128 number whose parts are two plain numbers, each with its place in the guards. */
clb_status clbi_graph_complex_number(int *out, clbi_graph *graph, const int entries[2],
                                     const clb_operand parts[2]);

/* A real operand is its own conjugate. */
clb_status clbi_graph_conj(int *out, clbi_graph *graph, int operand);

/* Two real nodes of one shape, side by side in a last dimension, in the order of `like`. */
clb_status clbi_graph_interleave(int *out, clbi_graph *graph, int real, int imag,
                                 const clbi_layout *like);

/* What a lens shows of a node; and `base` after a write of `value` to what it shows. */
clb_status clbi_graph_through(int *out, clbi_graph *graph, int operand, clbi_lens lens);
clb_status clbi_graph_write_through(int *out, clbi_graph *graph, int base, clbi_lens lens,
                                    int value);

/* Changes a layout to that of what a lens shows. False if no strides describe it. */
bool clbi_layout_through(clbi_layout *layout, clbi_lens lens);

/* The conjugate gradient of an operand of a CLBI_NODE_PART or a CLBI_NODE_COMPLEX. */
clb_status clbi_complex_gradient(int *out, clbi_graph *graph, int node, int operand, int gradient);

#endif
