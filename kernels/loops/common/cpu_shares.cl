/* Dealing a launch's work-groups to the cores: see Note [shares] in src/backend/opencl/shares.h,
 * which has the same struct. */

#define MOST_SHARES 256

typedef struct {
    uint cores, owner[MOST_SHARES], unused[15];
    uint is_spent, finished, more_unused[30];
    uint taken[MOST_SHARES][32];
} shares;

/* A thread is known by the page at which its stack is, give or take a few. */
INLINE uint find_own_share(volatile __global shares *s, size_t stack)
{
    enum { FEW_PAGES = 32 };
    const uint page = stack / 4096;
    uint share = 0;
    NOT_UNROLLED for (; share + 1 < s->cores; share++) {
        if (s->owner[share] == 0)
            atomic_cmpxchg(&s->owner[share], 0, page);
        if (s->owner[share] - page + FEW_PAGES < 2 * FEW_PAGES)
            break;
    }
    return share;
}

/* The next group of a thread's own share, or else of another. Each work-item asks until it gets -1,
 * and the last of them leaves the counts ready for the next launch. That must come after all the
 * others' stores, which OpenCL's own atomics do not promise. */
INLINE index take_group(volatile __global shares *s, uint own, ulong groups)
{
    const uint count = lesser(s->cores, groups);
    NOT_UNROLLED for (uint n = 0; n < count && !s->is_spent; n++) {
        const uint share = (own + n) % count;
        const ulong first = groups * share / count, size = groups * (share + 1) / count - first;
        const uint nth = s->taken[share][0] < size ? atomic_inc(&s->taken[share][0]) : size;
        if (nth < size)
            return first + nth;
    }
    s->is_spent = true;
    if (__sync_fetch_and_add(&s->finished, 1) == groups - 1) {
        NOT_UNROLLED for (uint share = 0; share < count; share++)
            s->taken[share][0] = 0;
        s->is_spent = s->finished = 0;
    }
    return -1;
}
