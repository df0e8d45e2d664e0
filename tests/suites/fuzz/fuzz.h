/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <clbroadcast/clbroadcast.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert, it stays in a release build. */
#define EXPECT(condition) ((condition) ? (void)0 : broken(#condition, __LINE__))

static inline _Noreturn void broken(const char *condition, int line)
{
    fprintf(stderr, "line %d: expected %s\nlast error: %s\n", line, condition, clb_last_error());
    abort();
}

/* For the caller to free(). */
static inline char *text_of(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    EXPECT(text);
    return memcpy(text, data, size);
}

/* The reference, with so little memory that no input can ask for long work. */
static inline clb_context *small_context(void)
{
    static clb_context *ctx;
    const clb_context_options options = {sizeof options, .max_memory_bytes = 1 << 18};
    if (!ctx)
        EXPECT(clb_context_create(&ctx, "ref", &options) == CLB_OK);
    return ctx;
}

static inline uint64_t live_tensors(void)
{
    clb_context_stats stats = {.struct_size = sizeof stats};
    EXPECT(clb_context_get_stats(&stats, small_context()) == CLB_OK);
    return stats.live_tensors;
}

static inline bool same_type(const clb_tensor *a, const clb_tensor *b)
{
    const size_t ndim = clb_tensor_ndim(a);
    return clb_tensor_dtype(a) == clb_tensor_dtype(b) && ndim == clb_tensor_ndim(b) &&
           memcmp(clb_tensor_shape(a), clb_tensor_shape(b), ndim * sizeof(int64_t)) == 0;
}

#endif
