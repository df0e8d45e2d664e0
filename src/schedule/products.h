/* Bringing matrix products of few lines into the form in which they read their weights once. Both
 * changes unroll a stage (unroll.h); merge.c decides whether the outcome pays. */
#ifndef CLBI_SCHEDULE_PRODUCTS_H
#define CLBI_SCHEDULE_PRODUCTS_H

#include "schedule/builder.h"

/* Whether it has one sweep, its reductions are all matrix products, and each element of its largest
 * input is in just a few of their terms. */
bool clbi_stage_is_thin_product(const clbi_stage *stage);

/* Packed weights are several to an element: a `stack`, a `cat` or a vector of shifts takes each
 * apart. This gives the product that loads an element once and has a term for each weight in it. It
 * has no steps if the weights are not packed. The caller destroys it in any case. */
clb_status clbi_unpack_weights(clbi_stage *unpacked, clbi_builder *builder,
                               const clbi_stage *stage);

/* Finds an input of each product that is the same left factor. */
bool clbi_find_shared_factor(size_t inputs[2], const clbi_stage *const stages[2]);

/* Two products with such a factor can be one stage if they have as many columns. This cuts the
 * columns of one into pieces as wide as the greatest common divisor of both. `narrowed` has no
 * steps if it need not or cannot be done. The caller destroys it in any case. */
clb_status clbi_narrow_product(clbi_stage *narrowed, clbi_builder *builder, const clbi_stage *stage,
                               size_t factor, const clbi_stage *other);

#endif
