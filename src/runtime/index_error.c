/* Indices out of range, and the tensors that they spoil. See Note [Index errors]. */
#include "runtime/index_error.h"

#include "base/list.h"
#include "base/memory.h"
#include "graph/graph.h"
#include "runtime/tensor.h"

#include <inttypes.h>

typedef struct clbi_listed_check {
    clbi_buffer *buffer;
    int64_t size; /* of the dimension that the indices are for */
    size_t bit;   /* in a taint. The checks of one call share the place of the first. */
    /* Without a buffer, it stands for the spoiled values of a write that may be skipped. */
    clbi_taint values;
} listed_check;

/* A buffer's taint, in one of its context's two lists. */
typedef struct clbi_tainted {
    clbi_taint taint;
    clbi_span spoiled; /* the addresses that the taint's checks and error concern */
    clbi_buffer *buffer;
    struct clbi_tainted *next, **link;
} tainted;

static bool has_any(const clbi_check_set *set)
{
    uint64_t any = 0;
    for (size_t i = 0; i < CLBI_COUNT(set->bits); i++)
        any |= set->bits[i];
    return any != 0;
}

static bool has_bit(const clbi_check_set *set, size_t bit)
{
    return set->bits[bit / 64] >> bit % 64 & 1;
}

static void join_sets(clbi_check_set *set, const clbi_check_set *other)
{
    for (size_t i = 0; i < CLBI_COUNT(set->bits); i++)
        set->bits[i] |= other->bits[i];
}

static bool may_spoil(const clbi_taint *taint)
{
    return taint->error.size > 0 || has_any(&taint->checks);
}

static void join_spoilage(clbi_taint *taint, const clbi_taint *other)
{
    join_sets(&taint->checks, &other->checks);
    if (taint->error.size == 0)
        taint->error = other->error;
}

static void join_skipped(clbi_taint *taint, const clbi_taint *other)
{
    join_sets(&taint->vetoes, &other->vetoes);
    if (other->skipped.serial > 0 && !other->skipped.reported)
        taint->skipped = other->skipped;
}

void clbi_taint_drop(clbi_buffer *buffer)
{
    if (!buffer->tainted)
        return;
    CLBI_LIST_REMOVE(buffer->tainted);
    clbi_free(buffer->tainted);
    buffer->tainted = NULL;
}

/* The entry after `entry`, or the first if that is NULL, whose memory `buffer` may share. */
static tainted *next_sharing(clbi_index_errors *errors, const clbi_buffer *buffer, tainted *entry)
{
    if (!buffer)
        return NULL;
    if (!buffer->aliased)
        return entry ? NULL : buffer->tainted;
    entry = entry ? entry->next : errors->tainted[true];
    while (entry && !clbi_buffers_may_share(buffer, entry->buffer))
        entry = entry->next;
    return entry;
}

void clbi_taint_inherit(clbi_taint *taint, clbi_index_errors *errors, const clb_tensor *t)
{
    for (tainted *entry = NULL; (entry = next_sharing(errors, t->buffer, entry));) {
        if (clbi_spans_overlap(entry->spoiled, clbi_tensor_span(t)))
            join_spoilage(taint, &entry->taint);
        join_skipped(taint, &entry->taint);
    }
}

/* Puts the entry of `buffer` in the list where it now belongs. */
static void relink(clbi_index_errors *errors, clbi_buffer *buffer)
{
    tainted *entry = buffer->tainted;
    if (entry->link)
        CLBI_LIST_REMOVE(entry);
    entry->buffer = buffer;
    CLBI_LIST_PUSH(errors->tainted[buffer->aliased], entry);
}

clb_status clbi_taint_add(clbi_index_errors *errors, const clb_tensor *t, const clbi_taint *taint)
{
    if (!t->buffer || (!may_spoil(taint) && !has_any(&taint->vetoes) && taint->skipped.serial == 0))
        return CLB_OK;
    if (!t->buffer->tainted)
        t->buffer->tainted = clbi_alloc(1, sizeof(tainted));
    tainted *entry = t->buffer->tainted;
    if (!entry)
        return CLB_ERROR_NO_MEMORY;
    relink(errors, t->buffer);
    if (may_spoil(taint))
        entry->spoiled = clbi_span_hull(entry->spoiled, clbi_tensor_span(t));
    join_spoilage(&entry->taint, taint);
    join_skipped(&entry->taint, taint);
    return CLB_OK;
}

void clbi_taint_overwrite(clbi_index_errors *errors, const clb_tensor *t,
                          const clbi_check_set *vetoes)
{
    for (tainted *entry = NULL; (entry = next_sharing(errors, t->buffer, entry));) {
        const clbi_span written = clbi_tensor_span(t);
        const int64_t bytes =
            clbi_shape_count(&t->layout.shape) * (int64_t)clb_dtype_size(t->dtype);
        if (written.end - written.begin == bytes && written.begin <= entry->spoiled.begin &&
            written.end >= entry->spoiled.end) {
            const bool may_stay = vetoes && entry->taint.error.size > 0;
            entry->taint.checks = may_stay ? *vetoes : (clbi_check_set){0};
            entry->taint.error = (clbi_bad_index){0};
            entry->spoiled = may_stay ? entry->spoiled : (clbi_span){0};
        }
    }
}

static void apply_error(clbi_taint *taint, size_t bit, clbi_skipped_write error)
{
    if (taint->error.size == 0 && has_bit(&taint->checks, bit))
        taint->error = error.cause;
    if (has_bit(&taint->vetoes, bit))
        taint->skipped = error;
}

static void spread_error(clbi_index_errors *errors, size_t bit, clbi_bad_index cause)
{
    const clbi_skipped_write error = {.cause = cause, .serial = ++errors->nskipped};
    for (size_t list = 0; list < 2; list++)
        for (tainted *entry = errors->tainted[list]; entry; entry = entry->next)
            apply_error(&entry->taint, bit, error);
    for (size_t i = errors->nread; i < errors->nchecks; i++)
        apply_error(&errors->checks[i].values, bit, error);
}

/* Every check has been read, so the list and its bits can be used again. */
static void empty_list(clbi_index_errors *errors)
{
    errors->nchecks = errors->nread = 0;
    for (size_t list = 0; list < 2; list++) {
        for (tainted *entry = errors->tainted[list], *next; entry; entry = next) {
            next = entry->next;
            entry->taint.checks = entry->taint.vetoes = (clbi_check_set){0};
            if (entry->taint.error.size > 0)
                continue;
            entry->spoiled = (clbi_span){0};
            if (entry->taint.skipped.serial == 0)
                clbi_taint_drop(entry->buffer);
        }
    }
}

static void release_check(clbi_index_errors *errors, clbi_buffer *buffer)
{
    if (buffer && atomic_fetch_sub(&buffer->references, 1) == 1)
        errors->backend->calls->release(errors->backend, buffer);
}

/* With `yields` the lock is released during the wait. */
static clb_status read_check(int64_t *index, clbi_index_errors *errors, clbi_buffer *buffer,
                             bool yields)
{
    atomic_fetch_add(&buffer->references, 1);
    if (yields)
        clbi_lock_release(errors->lock);
    const clb_status status =
        errors->backend->calls->read(errors->backend, index, buffer, 0, sizeof *index);
    if (yields)
        clbi_lock_acquire(errors->lock);
    release_check(errors, buffer);
    return status;
}

/* Reads the checks that are listed now. The caller holds the lock. If that is released meanwhile,
 * another thread may read the same check first. */
static clb_status read_checks(clbi_index_errors *errors, bool yields)
{
    const uint64_t end = errors->ever_read + (errors->nchecks - errors->nread);
    while (errors->ever_read < end) {
        const uint64_t serial = errors->ever_read;
        const listed_check check = errors->checks[errors->nread];
        int64_t index = CLBI_NO_BAD_INDEX;
        if (check.buffer)
            CLB_TRY(read_check(&index, errors, check.buffer, yields));
        if (errors->ever_read != serial)
            continue;
        release_check(errors, check.buffer);
        errors->ever_read++;
        if (index != CLBI_NO_BAD_INDEX) {
            errors->news = (clbi_bad_index){index, check.size};
            spread_error(errors, check.bit, errors->news);
        }
        if (check.values.error.size > 0 && check.values.skipped.serial == 0)
            spread_error(errors, check.bit, check.values.error);
        if (++errors->nread == errors->nchecks)
            empty_list(errors);
    }
    return CLB_OK;
}

static clbi_check_set set_of(size_t bit)
{
    clbi_check_set set = {{0}};
    set.bits[bit / 64] = UINT64_C(1) << bit % 64;
    return set;
}

clb_status clbi_checks_reserve(clbi_index_errors *errors, size_t count)
{
    if (errors->nchecks + 2 > CLBI_MOST_UNREAD_CHECKS) /* a call takes two bits at most */
        CLB_TRY(read_checks(errors, false));
    return CLBI_RESERVE(errors->checks, errors->capacity, errors->nchecks + count + 1);
}

void clbi_checks_taint(clbi_taint *of_new, clbi_taint *of_written, clbi_index_errors *errors,
                       size_t count)
{
    const size_t bit = errors->nchecks;
    const clbi_check_set own = set_of(bit);
    for (size_t i = 0; i < count; i++)
        errors->checks[bit + i] = (listed_check){.bit = bit};
    errors->checks[bit + count] =
        (listed_check){.bit = bit + 1,
                       .values = {.checks = of_new->checks, .vetoes = own, .error = of_new->error}};
    *of_written = (clbi_taint){.vetoes = of_new->vetoes, .skipped = of_new->skipped};
    join_sets(&of_written->vetoes, &own);
    if (may_spoil(of_new))
        of_written->checks = set_of(bit + 1);
    join_sets(&of_new->checks, &own);
}

void clbi_checks_add(clbi_index_errors *errors, clbi_buffer *buffer, int64_t size)
{
    listed_check *check = &errors->checks[errors->nchecks++];
    check->buffer = buffer;
    check->size = size;
}

void clbi_checks_add_write(clbi_index_errors *errors)
{
    errors->nchecks += may_spoil(&errors->checks[errors->nchecks].values);
}

void clbi_index_errors_destroy(clbi_index_errors *errors)
{
    for (size_t i = errors->nread; i < errors->nchecks; i++)
        release_check(errors, errors->checks[i].buffer);
    clbi_free(errors->checks);
}

static clb_status fail_if(clbi_bad_index error, const char *consequence)
{
    if (error.size == 0)
        return CLB_OK;
    if (error.size == CLBI_SIZE_OF_WEIGHTS)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "multinomial got a weight that is negative or not finite, or too few "
                         "that are above 0%s",
                         consequence);
    return CLBI_FAIL(CLB_ERROR_SHAPE,
                     "index %" PRId64 " is out of range for a dimension of size %" PRId64 "%s",
                     error.index, error.size, consequence);
}

clb_status clbi_index_errors_report_any(clbi_index_errors *errors)
{
    clbi_lock_acquire(errors->lock);
    clb_status status = read_checks(errors, true);
    if (status == CLB_OK) {
        status = fail_if(errors->news, "");
        errors->news.size = 0;
    }
    clbi_lock_release(errors->lock);
    return status;
}

/* Takes the note of a skipped write from `buffer`, and stops its copies from spreading. */
static clbi_bad_index take_skipped(clbi_index_errors *errors, const clbi_buffer *buffer)
{
    clbi_skipped_write taken = {0};
    for (tainted *entry = NULL; (entry = next_sharing(errors, buffer, entry));) {
        if (entry->taint.skipped.serial > taken.serial)
            taken = entry->taint.skipped;
        entry->taint.skipped = (clbi_skipped_write){0};
    }
    for (size_t list = 0; list < 2 && taken.serial > 0; list++)
        for (tainted *entry = errors->tainted[list]; entry; entry = entry->next)
            entry->taint.skipped.reported |= entry->taint.skipped.serial == taken.serial;
    return taken.cause;
}

static clb_status report(clbi_index_errors *errors, const clb_tensor *t)
{
    clbi_taint taint = {0};
    clbi_taint_inherit(&taint, errors, t);
    CLB_TRY(fail_if(take_skipped(errors, t->buffer), ", so a destination was not written"));
    return fail_if(taint.error, "");
}

clb_status clbi_index_errors_report(clbi_index_errors *errors, const clb_tensor *t)
{
    clbi_lock_acquire(errors->lock);
    clb_status status = read_checks(errors, true);
    if (status == CLB_OK)
        status = report(errors, t);
    clbi_lock_release(errors->lock);
    return status;
}

clb_status clbi_index_errors_lend(clbi_index_errors *errors, const clb_tensor *t)
{
    clbi_taint taint = {0};
    clbi_lock_acquire(errors->lock);
    clbi_taint_inherit(&taint, errors, t);
    clb_status status =
        has_any(&taint.checks) || has_any(&taint.vetoes) ? read_checks(errors, true) : CLB_OK;
    if (status == CLB_OK)
        status = report(errors, t);
    t->buffer->aliased |= status == CLB_OK;
    if (t->buffer->tainted)
        relink(errors, t->buffer);
    clbi_lock_release(errors->lock);
    return status;
}
