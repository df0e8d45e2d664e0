/* clbroadcast: PyTorch-style broadcasting on any OpenCL device. Include this header, which
 * brings in all the others but opencl.h and dlpack.h.
 *
 * Conventions, which hold for every function:
 *
 * - Arguments come in the order result, subject, the rest. A count comes before its array.
 * - A call that can fail returns clb_status, and clb_last_error() says why. A refused call leaves
 *   its destination untouched. The library never prints, exits or aborts.
 * - What a `**out` argument receives is the caller's to release, and is NULL after a failure.
 *   What it held is overwritten, not released, so clb_add(&x, x, 1) leaks.
 * - Getters that return a pointer lend it. Every release function accepts NULL.
 * - Negative dimensions count from the end. Strides and offsets count elements, and are signed.
 * - Operations are queued on their context and run in order. A function that waits says so.
 * - Any thread may use any handle, and several at once unless its header says otherwise.
 * - In the child of a fork(), calls on the parent's contexts and tensors fail with
 *   CLB_ERROR_DEVICE, and releasing them is harmless.
 * - A struct that starts with `struct_size` can grow: zero it and set that member to its sizeof,
 *   also when the library is to fill it.
 */
#ifndef CLBROADCAST_CLBROADCAST_H
#define CLBROADCAST_CLBROADCAST_H

#include <clbroadcast/context.h>
#include <clbroadcast/core.h>
#include <clbroadcast/create.h>
#include <clbroadcast/device.h>
#include <clbroadcast/expr.h>
#include <clbroadcast/indexing.h>
#include <clbroadcast/io.h>
#include <clbroadcast/operand.h>
#include <clbroadcast/ops.h>
#include <clbroadcast/reduce.h>
#include <clbroadcast/stream.h>
#include <clbroadcast/tensor.h>
#include <clbroadcast/view.h>

#endif
