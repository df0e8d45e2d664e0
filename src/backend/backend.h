/* What the runtime needs of a back end: buffers, and a way to run stages on them.
 *
 * Work takes effect in the order of the calls. The runtime holds its context's lock around
 * `allocate`, `release`, `trim` and `run`. The other calls may come without it, and
 * must be safe beside any call: they are the ones that wait for the device or for its compiler. */
#ifndef CLBI_BACKEND_BACKEND_H
#define CLBI_BACKEND_BACKEND_H

#include "base/text.h"
#include "schedule/program.h"
#include <clbroadcast/context.h>
#include <stdatomic.h>

typedef struct clbi_backend clbi_backend;

/* A stage made ready to run. Each back end has its own. */
typedef struct clbi_task clbi_task;

/* How the user's memory goes back after the last reference to its buffer. */
typedef struct clbi_loan {
    bool is_host; /* and not an OpenCL buffer */
    void (*release)(void *user);
    void *user;
} clbi_loan;

/* The start of each back end's own buffer struct. */
typedef struct clbi_buffer {
    atomic_size_t references; /* the runtime's; a back end hands a buffer out with 1 */
    size_t bytes;             /* as asked for, never 0 */
    size_t spare_bytes;       /* that it takes besides */
    /* Two buffers can share memory only if their `space` is the same; `origin` is then the address
     * of each in that space. */
    const void *space;
    int64_t origin;
    bool unaligned; /* see clbi_access */
    bool read_only; /* the user's memory, wrapped so */
    bool is_copy;   /* of wrapped host memory, or it may be */

    /* The runtime sets the rest. */
    bool aliased; /* it is wrapped or lent, so others may reach its memory, now or later */
    clbi_loan loan;
    struct clbi_tainted *tainted;     /* see runtime/index_error.h */
    struct clbi_host_copy *host_copy; /* see runtime/host_copy.h */
    uint64_t used_at; /* of wrapped host memory: 1 + the waits before its last use */
} clbi_buffer;

static inline bool clbi_buffers_may_share(const clbi_buffer *a, const clbi_buffer *b)
{
    return a && b && a->space == b->space && a->origin < b->origin + (int64_t)b->bytes &&
           b->origin < a->origin + (int64_t)a->bytes;
}

/* All host memory is one space, named by the back end. */
static inline void clbi_buffer_locate_in_host(clbi_buffer *buffer, const clbi_backend *backend,
                                              const void *address)
{
    buffer->space = backend;
    buffer->origin = (int64_t)(uintptr_t)address;
}

/* One operand of one run. A position has no buffer. */
typedef struct clbi_binding {
    clbi_buffer *buffer;
    int64_t offset;
} clbi_binding;

typedef struct clbi_backend_calls {
    /* Waits, then frees the back end. Its buffers and tasks have been released. */
    void (*destroy)(clbi_backend *backend);

    clb_status (*allocate)(clbi_buffer **out, clbi_backend *backend, size_t bytes);
    /* Queued work may still use the buffer. */
    void (*release)(clbi_backend *backend, clbi_buffer *buffer);
    void (*trim)(clbi_backend *backend); /* NULL if nothing is pooled */

    /* A buffer over the user's host memory, or for a copy of it, which it fills only if
     * `read_only`. */
    clb_status (*wrap_host)(clbi_buffer **out, clbi_backend *backend, void *data, size_t bytes,
                            bool read_only);
    /* Like `write`, for a buffer that `is_copy`, even a read-only one. NULL if none ever is. */
    clb_status (*reload)(clbi_backend *backend, clbi_buffer *buffer, size_t at, const void *data,
                         size_t bytes);

    /* `bytes` is never 0. Both wait for earlier work, and are done with `data` when they return. */
    clb_status (*write)(clbi_backend *backend, clbi_buffer *buffer, size_t at, const void *data,
                        size_t bytes);
    clb_status (*read)(clbi_backend *backend, void *data, clbi_buffer *buffer, size_t at,
                       size_t bytes);
    clb_status (*sync)(clbi_backend *backend); /* NULL if nothing is ever queued */
    /* Like `write`, but it need not wait for earlier work. May be NULL. */
    clb_status (*write_queued)(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                               const void *data, size_t bytes);
    /* Like `write`, for a buffer that no queued work uses, so it can pass that work. May be NULL.
     */
    clb_status (*write_idle)(clbi_backend *backend, clbi_buffer *buffer, size_t at,
                             const void *data, size_t bytes);

    /* `stage` outlives the task. Without `prepare` and `discard`, the task is the stage itself. */
    clb_status (*prepare)(clbi_task **out, clbi_backend *backend, const clbi_stage *stage);
    clb_status (*run)(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                      const clbi_bits *numbers);
    void (*discard)(clbi_backend *backend, clbi_task *task);

    /* Says in indented lines how `prepare` would run the stage, without compiling. */
    clb_status (*explain)(clbi_text *text, clbi_backend *backend, const clbi_stage *stage,
                          bool with_source);
} clbi_backend_calls;

/* The start of each back end's own struct. */
struct clbi_backend {
    const clbi_backend_calls *calls;
    clb_device_info device;  /* the back end owns the strings */
    clb_context_stats stats; /* all but live_tensors and the next three */
    atomic_uint_least64_t kernels_compiled, bytes_uploaded, bytes_downloaded;
    atomic_uint_least64_t stages_planned_plainly; /* after a failed build, which tests must see */
    uint64_t max_memory_bytes;                    /* the cap in force; 0 for none */
    bool streams;       /* its buffers may be files, or lie partly with other ranks */
    clbi_policy policy; /* its own part: which stages it runs well */
};

/* `prepare` and `discard`, or their defaults. `task` may be NULL. */
clb_status clbi_backend_prepare(clbi_task **out, clbi_backend *backend, const clbi_stage *stage);
void clbi_backend_discard(clbi_backend *backend, clbi_task *task);

/* The operands and numbers of a stage that is made from another, as schedule/split.h describes. */
void clbi_bind_derived(clbi_binding *operands, clbi_bits *own_numbers, const clbi_stage *derived,
                       const clbi_binding *slots, const clbi_bits *numbers);

#endif
