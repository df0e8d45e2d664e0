/* Keeping wrapped host memory and a device's copies of it in agreement. */
#include "runtime/host_copy.h"

#include "base/arithmetic.h"
#include "base/list.h"
#include "base/memory.h"
#include "runtime/tensor.h"

#include <string.h>

enum { MOST_LOGGED = 256, STAGING_BYTES = 4 << 20 };

/* Some elements of a buffer. */
typedef struct view {
    size_t element_bytes;
    clbi_layout layout;
} view;

typedef struct clbi_host_copy {
    clbi_buffer *buffer;
    char *host;
    view elements; /* as they were wrapped */
    bool lent;
    clbi_span loaded;   /* the bytes of the buffer that were brought up to date */
    uint64_t loaded_at; /* the count of waits then */
    bool stale;         /* another wrap has written to its memory since */
    size_t nwritten, capacity;
    view *written;
    struct clbi_host_copy *next, **link;
} host_copy;

static view view_of(const clb_tensor *t)
{
    return (view){clb_dtype_size(t->dtype), t->layout};
}

static bool is_wrapped(const clb_tensor *t)
{
    return t->buffer && t->buffer->loan.is_host;
}

static bool is_copied(const clb_tensor *t)
{
    return t->buffer && t->buffer->host_copy && clbi_shape_count(&t->layout.shape) > 0;
}

static clbi_span host_span(const void *host, size_t bytes)
{
    const int64_t begin = (int64_t)(uintptr_t)host;
    return (clbi_span){begin, begin + (int64_t)bytes};
}

static bool holds_any(const host_copy *copy, clbi_span addresses)
{
    return clbi_spans_overlap(host_span(copy->host, copy->buffer->bytes), addresses);
}

/* Copies the elements in the dimensions order[0] to order[last], which lie alike on both sides. */
static void copy_elements(char *to, const char *from, const view *v, const int *order, int last)
{
    const int64_t size = v->layout.shape.size[order[last]];
    const int64_t step = v->layout.stride[order[last]] * (int64_t)v->element_bytes;
    if (last == 0 && step == (int64_t)v->element_bytes) {
        memcpy(to, from, (size_t)(size * step));
        return;
    }
    for (int64_t i = 0; i < size; i++) {
        if (last == 0)
            memcpy(to + i * step, from + i * step, v->element_bytes);
        else
            copy_elements(to + i * step, from + i * step, v, order, last - 1);
    }
}

/* Reads the bytes of `span`, gaps included, into memory of its own, and picks the elements out. */
static clb_status download_staged(clbi_backend *backend, const host_copy *copy, const view *v,
                                  clbi_span span)
{
    const size_t bytes = (size_t)(span.end - span.begin);
    char *staging = clbi_alloc(bytes, 1);
    if (!staging)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status =
        backend->calls->read(backend, staging, copy->buffer, (size_t)span.begin, bytes);
    const clbi_shape *shape = &v->layout.shape;
    const int64_t *strides = v->layout.stride;
    const int64_t first = v->layout.offset * (int64_t)v->element_bytes;
    int order[CLBI_MAX_RANK];
    clbi_memory_order(order, shape->rank, shape->size, 1, &strides);
    if (status == CLB_OK)
        copy_elements(copy->host + first, staging + (first - span.begin), v, order,
                      shape->rank - 1);
    clbi_free(staging);
    return status;
}

static int widest_dimension(const clbi_layout *layout)
{
    int widest = -1;
    for (int d = 0; d < layout->shape.rank; d++)
        if (layout->shape.size[d] > 1 && (widest < 0 || clbi_magnitude(layout->stride[d]) >
                                                            clbi_magnitude(layout->stride[widest])))
            widest = d;
    return widest;
}

/* Brings the view's elements to the host, and writes no other byte there. */
static clb_status download(clbi_backend *backend, const host_copy *copy, const view *v)
{
    const clbi_span span = clbi_layout_bytes(&v->layout, v->element_bytes);
    const int64_t bytes = span.end - span.begin;
    /* A buffer may be read into its own host memory, and a driver with no copy then skips that. */
    if (bytes == clbi_shape_count(&v->layout.shape) * (int64_t)v->element_bytes)
        return backend->calls->read(backend, copy->host + span.begin, copy->buffer,
                                    (size_t)span.begin, (size_t)bytes);
    if (bytes <= STAGING_BYTES)
        return download_staged(backend, copy, v, span);
    const int d = widest_dimension(&v->layout);
    const int64_t size = v->layout.shape.size[d];
    view half = *v;
    half.layout.shape.size[d] = size / 2;
    CLB_TRY(download(backend, copy, &half));
    half.layout.shape.size[d] = size - size / 2;
    half.layout.offset += size / 2 * half.layout.stride[d];
    return download(backend, copy, &half);
}

static void make_others_stale(clbi_host_copies *copies, const host_copy *copy, const view *v)
{
    const clbi_span span = clbi_layout_bytes(&v->layout, v->element_bytes);
    const clbi_span written = host_span(copy->host + span.begin, (size_t)(span.end - span.begin));
    for (host_copy *other = copies->first; other; other = other->next)
        other->stale |= other != copy && holds_any(other, written);
}

static clbi_span whole(const host_copy *copy)
{
    return (clbi_span){0, (int64_t)copy->buffer->bytes};
}

/* The host must be up to date. If no queued work uses the buffer, the upload can pass that work. */
static clb_status upload(clbi_host_copies *copies, host_copy *copy, clbi_span span, bool is_idle)
{
    const clbi_backend_calls *calls = copies->backend->calls;
    CLB_TRY((is_idle ? calls->write_idle
                     : calls->reload)(copies->backend, copy->buffer, (size_t)span.begin,
                                      copy->host + span.begin, (size_t)(span.end - span.begin)));
    copy->loaded = span;
    copy->loaded_at = copies->waits;
    copy->stale = false;
    return CLB_OK;
}

/* Which elements of a lent wrap have changed is unknown. They all go first, so that they hide no
 * logged write. */
static clb_status write_back(clbi_host_copies *copies)
{
    clbi_backend *backend = copies->backend;
    for (host_copy *copy = copies->first; copy; copy = copy->next) {
        if (!copy->lent)
            continue;
        CLB_TRY(download(backend, copy, &copy->elements));
        make_others_stale(copies, copy, &copy->elements);
    }
    for (host_copy *copy = copies->first; copy; copy = copy->next)
        for (; copy->nwritten > 0; copy->nwritten--)
            CLB_TRY(download(backend, copy, &copy->written[copy->nwritten - 1]));
    for (host_copy *copy = copies->first; copy; copy = copy->next)
        if (copy->lent && copy->stale)
            CLB_TRY(upload(copies, copy, whole(copy), false));
    return CLB_OK;
}

static bool is_ahead_of_host(const host_copy *copy)
{
    return copy->lent || copy->nwritten > 0;
}

clb_status clbi_host_copies_flush(clbi_host_copies *copies, void *host, size_t bytes)
{
    clbi_lock_acquire(&copies->lock);
    bool needed = false;
    for (const host_copy *copy = copies->first; copy && !needed; copy = copy->next)
        needed = is_ahead_of_host(copy) && holds_any(copy, host_span(host, bytes));
    const clb_status status = needed ? write_back(copies) : CLB_OK;
    clbi_lock_release(&copies->lock);
    return status;
}

clb_status clbi_host_copies_sync(clbi_host_copies *copies)
{
    clbi_lock_acquire(&copies->lock);
    clb_status status = write_back(copies);
    if (copies->lost_write)
        status = CLBI_FAIL(CLB_ERROR_DEVICE, "a wrap of host memory was released, but its new "
                                             "values could not be read from the device");
    copies->lost_write = false;
    copies->waits++;
    clbi_lock_release(&copies->lock);
    return status;
}

clb_status clbi_host_copies_after_read(clbi_host_copies *copies)
{
    clbi_lock_acquire(&copies->lock);
    const host_copy *written = copies->first;
    while (written && written->nwritten == 0)
        written = written->next;
    const clb_status status = written ? write_back(copies) : CLB_OK;
    copies->waits++;
    clbi_lock_release(&copies->lock);
    return status;
}

clb_status clbi_host_copy_add(clbi_host_copies *copies, const clb_tensor *t, void *host)
{
    host_copy *copy = t->buffer->host_copy = clbi_alloc(1, sizeof *copy);
    if (!copy)
        return CLB_ERROR_NO_MEMORY;
    *copy = (host_copy){.buffer = t->buffer, .host = host, .elements = view_of(t)};
    if (t->buffer->read_only)
        copy->loaded = whole(copy);
    clbi_lock_acquire(&copies->lock);
    CLBI_LIST_PUSH(copies->first, copy);
    clbi_lock_release(&copies->lock);
    return CLB_OK;
}

/* The first use after a change loads only what it needs, so that reading a wrap piece by piece
 * moves each piece once. The next miss loads the rest. */
static clb_status refresh(clbi_host_copies *copies, host_copy *copy, clbi_span needed)
{
    const bool follows_host = !copy->buffer->read_only && !copy->lent;
    const bool is_outdated =
        copy->stale || copy->loaded.end == 0 || (follows_host && copy->loaded_at != copies->waits);
    if (!is_outdated && copy->loaded.begin <= needed.begin && copy->loaded.end >= needed.end)
        return CLB_OK;
    if (copy->stale || copy->nwritten > 0)
        CLB_TRY(write_back(copies));
    const bool is_idle = is_outdated && follows_host;
    return upload(copies, copy, is_idle ? needed : whole(copy), is_idle);
}

/* The statistics are the same with a copy and without. The first use was counted as a wrap. */
static void count_upload(clbi_host_copies *copies, clbi_buffer *buffer)
{
    if (!buffer->read_only && buffer->used_at != 0 && buffer->used_at != 1 + copies->waits)
        atomic_fetch_add(&copies->backend->bytes_uploaded, buffer->bytes);
    buffer->used_at = 1 + copies->waits;
}

clb_status clbi_host_copy_refresh(clbi_host_copies *copies, const clb_tensor *t)
{
    if (!is_wrapped(t))
        return CLB_OK;
    clbi_lock_acquire(&copies->lock);
    count_upload(copies, t->buffer);
    const clb_status status = is_copied(t)
                                  ? refresh(copies, t->buffer->host_copy,
                                            clbi_layout_bytes(&t->layout, clb_dtype_size(t->dtype)))
                                  : CLB_OK;
    clbi_lock_release(&copies->lock);
    return status;
}

static bool same_view(const view *a, const view *b)
{
    return a->layout.offset == b->layout.offset && a->element_bytes == b->element_bytes &&
           clbi_shape_same_sizes(&a->layout.shape, &b->layout.shape) &&
           memcmp(a->layout.stride, b->layout.stride,
                  (size_t)a->layout.shape.rank * sizeof *a->layout.stride) == 0;
}

static bool make_room(host_copy *copy)
{
    if (copy->nwritten < copy->capacity)
        return true;
    clbi_saved_error saved;
    clbi_error_save(&saved);
    const clb_status status = CLBI_RESERVE(copy->written, copy->capacity, copy->nwritten + 1);
    clbi_error_restore(&saved);
    return status == CLB_OK;
}

static clb_status log_write(clbi_host_copies *copies, host_copy *copy, const view *v)
{
    make_others_stale(copies, copy, v);
    for (size_t i = 0; i < copy->nwritten; i++)
        if (same_view(&copy->written[i], v))
            return CLB_OK;
    if (!make_room(copy))
        return download(copies->backend, copy, v);
    copy->written[copy->nwritten++] = *v;
    return copy->nwritten < MOST_LOGGED ? CLB_OK : write_back(copies);
}

clb_status clbi_host_copy_log(clbi_host_copies *copies, const clb_tensor *t)
{
    if (is_wrapped(t))
        atomic_fetch_add(&copies->backend->bytes_downloaded,
                         (uint64_t)clbi_shape_count(&t->layout.shape) * clb_dtype_size(t->dtype));
    if (!is_copied(t))
        return CLB_OK;
    const view v = view_of(t);
    clbi_lock_acquire(&copies->lock);
    const clb_status status = log_write(copies, t->buffer->host_copy, &v);
    clbi_lock_release(&copies->lock);
    return status;
}

clb_status clbi_host_copy_lend(clbi_host_copies *copies, const clbi_buffer *buffer)
{
    host_copy *copy = buffer->host_copy;
    if (!copy)
        return CLB_OK;
    clbi_lock_acquire(&copies->lock);
    const clb_status status = refresh(copies, copy, whole(copy));
    copy->lent |= status == CLB_OK && !buffer->read_only &&
                  !clbi_layout_overlaps_itself(&copy->elements.layout);
    clbi_lock_release(&copies->lock);
    return status;
}

void clbi_host_copy_remove(clbi_host_copies *copies, clbi_buffer *buffer)
{
    host_copy *copy = buffer->host_copy;
    if (!copy)
        return;
    clbi_lock_acquire(&copies->lock);
    if (is_ahead_of_host(copy) && write_back(copies) != CLB_OK)
        copies->lost_write = true;
    CLBI_LIST_REMOVE(copy);
    clbi_lock_release(&copies->lock);
    clbi_free(copy->written);
    clbi_free(copy);
    buffer->host_copy = NULL;
}
