/* Interning dimension names. */
#include "base/error.h"
#include "base/hash.h"
#include "base/lock.h"
#include "shape/shape.h"

#include <string.h>

enum { BUCKET_COUNT = 2 * (CLBI_MAX_NAMES + 1) };

/* Static, so that a name never moves and reading one takes no lock. Pages that no name has reached
 * cost no memory. */
static char interned[CLBI_MAX_NAMES + 1][CLBI_MAX_NAME_BYTES + 1];
static clbi_name buckets[BUCKET_COUNT]; /* a hash table of the names, probed linearly */
static clbi_name newest;
static clbi_lock table_lock = CLBI_LOCK_INIT;

static bool is_identifier(const char *text)
{
    for (const char *c = text; *c; c++) {
        const bool letter = (*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z') || *c == '_';
        if (!letter && (c == text || *c < '0' || *c > '9'))
            return false;
    }
    return *text != '\0';
}

static clbi_name *find_bucket(const char *text)
{
    size_t bucket = (size_t)(clbi_hash(CLBI_HASH_START, text, strlen(text)) % BUCKET_COUNT);
    while (buckets[bucket] && strcmp(interned[buckets[bucket]], text) != 0)
        bucket = (bucket + 1) % BUCKET_COUNT;
    return &buckets[bucket];
}

clb_status clbi_name_intern(clbi_name *name, const char *text)
{
    *name = 0;
    if (!text)
        return CLB_OK;
    if (!is_identifier(text))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "'%.80s' cannot name a dimension: use letters, digits and _, and do not "
                         "start with a digit",
                         text);
    const size_t length = strlen(text);
    if (length > CLBI_MAX_NAME_BYTES)
        return CLBI_FAIL(CLB_ERROR_LIMIT,
                         "the dimension name '%.20s...' is too long: the limit is %d bytes", text,
                         CLBI_MAX_NAME_BYTES);

    clbi_lock_acquire(&table_lock);
    clbi_name *bucket = find_bucket(text);
    if (!*bucket && newest < CLBI_MAX_NAMES) {
        *bucket = ++newest;
        memcpy(interned[newest], text, length + 1);
    }
    *name = *bucket;
    clbi_lock_release(&table_lock);
    if (!*name)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "a process can use at most %d distinct dimension names",
                         CLBI_MAX_NAMES);
    return CLB_OK;
}

const char *clbi_name_text(clbi_name name)
{
    return name ? interned[name] : NULL;
}

/* Returns the dimension that has this name, or -1. No name matches an unnamed dimension. */
