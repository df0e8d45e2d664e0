/* Checking and timing the ways in which host memory reaches a device. */
#include "report/transfers.h"

#include "clb/message.h"

#include <clbroadcast/clbroadcast.h>
#include <clbroadcast/stream.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COUNT = (16 << 20) + 3, TURNS = 3 }; /* a little over 64 MiB */

#define BYTES (COUNT * sizeof(int32_t))

static int32_t *sent, *received;

static double now(void)
{
    struct timespec time = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The first `count` elements must have come back, with `added` added. */
static int judge(const char *way, int32_t count, int32_t added)
{
    long wrong = 0;
    for (int32_t i = 0; i < count; i++)
        wrong += received[i] != i + added;
    if (wrong)
        printf("%-20s WRONG in %ld of %ld\n", way, wrong, (long)count);
    else
        printf("%-20s right\n", way);
    memset(received, 0, BYTES);
    return wrong ? STATUS_MISMATCH : STATUS_DONE;
}

static int write_and_read(clb_context *ctx)
{
    CLB_AUTO(clb_tensor) *t = NULL;
    TRY(checked(clb_tensor_empty(&t, ctx, CLB_INT32, CLB_DIMS(COUNT))));
    double writing = HUGE_VAL;
    double reading = HUGE_VAL;
    for (int turn = 0; turn < TURNS; turn++) {
        const double start = now();
        TRY(checked(clb_tensor_write(t, sent, BYTES)));
        TRY(checked(clb_context_sync(ctx)));
        const double middle = now();
        TRY(checked(clb_tensor_read(received, BYTES, t)));
        reading = fmin(reading, now() - middle);
        writing = fmin(writing, middle - start);
    }
    printf("64 MiB, best of %d:   %.1f GB/s to the device, %.1f GB/s back\n", TURNS,
           BYTES / writing / 1e9, BYTES / reading / 1e9);
    return judge("write and read", COUNT, 0);
}

static int add_one(clb_context *ctx, int32_t count, void *input, bool read_only)
{
    const clb_wrap_options options = {sizeof options, .read_only = read_only};
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    TRY(checked(clb_tensor_wrap_host(&x, ctx, CLB_INT32, CLB_DIMS(count), NULL, input, &options)));
    TRY(checked(clb_tensor_wrap_host(&y, ctx, CLB_INT32, CLB_DIMS(count), NULL, received, NULL)));
    TRY(checked(clb_eval_into(y, "x -> x + 1", CLB_ARGS(x))));
    return checked(clb_context_sync(ctx));
}

static int wrap(clb_context *ctx)
{
    TRY(add_one(ctx, COUNT, sent, false));
    return judge("wrapped memory", COUNT, 1);
}

static int wrap_read_only_pages(clb_context *ctx)
{
    _Alignas(4096) static const int32_t constants[1024] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                           8, 9, 10, 11, 12, 13, 14, 15};
    TRY(add_one(ctx, 16, (void *)constants, true));
    return judge("read-only pages", 16, 1);
}

static int stream(clb_context *ctx)
{
    const clb_stream_options options = {.struct_size = sizeof options, .max_block_bytes = 12 << 20};
    CLB_AUTO(clb_context) *streaming = NULL;
    TRY(checked(clb_stream_context_create(&streaming, 1, &ctx, &options)));
    TRY(add_one(streaming, COUNT, sent, true));
    return judge("streamed blocks", COUNT, 1);
}

static int try_every_way(void)
{
    static int (*const ways[])(clb_context *) = {write_and_read, wrap, wrap_read_only_pages,
                                                 stream};
    for (int32_t i = 0; i < COUNT; i++)
        sent[i] = i;
    CLB_AUTO(clb_context) *ctx = NULL;
    TRY(checked(clb_context_create(&ctx, NULL, NULL)));
    int status = STATUS_DONE;
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        status = worse_status(status, ways[i](ctx));
    return status;
}

int check_transfers(void)
{
    sent = malloc(BYTES);
    received = calloc(BYTES, 1);
    const int status = sent && received ? try_every_way() : FAIL(STATUS_FAILED, "out of memory");
    free(sent);
    free(received);
    return status;
}
