/* Exit statuses, and messages on standard error. */
#ifndef CLB_TOOL_MESSAGE_H
#define CLB_TOOL_MESSAGE_H

#include <clbroadcast/core.h>

#include <stdio.h>

/* A function of the command that returns `int` returns one of these, having said what is wrong. */
enum {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_MISMATCH = 3,
    STATUS_SIGNALLED = 128, /* plus the signal's number, as a shell reports it */
    STATUS_NO_MEMORY =
        -1 /* nothing has been said yet, and this is no exit status: see `attempted` */
};

#ifdef __GNUC__
#define MESSAGE_PRINTF __attribute__((format(printf, 1, 2)))
#else
#define MESSAGE_PRINTF
#endif

/* One line, after "clb: ". */
void say(const char *format, ...) MESSAGE_PRINTF;

/* Says something and yields `status`. A macro, so that analysers see which status comes back. */
#define FAIL(status, ...) (say(__VA_ARGS__), (status))

/* Reports the library's message if its call failed. */
static inline int checked(clb_status status)
{
    return status == CLB_OK ? STATUS_DONE : FAIL(STATUS_FAILED, "%s", clb_last_error());
}

/* Like `checked`, but a lack of memory is left to a caller that may know another way. */
static inline int attempted(clb_status status)
{
    return status == CLB_ERROR_NO_MEMORY ? STATUS_NO_MEMORY : checked(status);
}

/* For a caller that knows no other way: reports a lack of memory after all. */
static inline int settled(int status)
{
    return status == STATUS_NO_MEMORY ? checked(CLB_ERROR_NO_MEMORY) : status;
}

/* For work that goes on after a failure: a wrong value outweighs any other. */
static inline int worse_status(int a, int b)
{
    return a > b ? a : b;
}

/* Returns from the enclosing function unless the step is done: TRY(checked(clb_...(...))). */
#define TRY(step)                                                                                  \
    do {                                                                                           \
        const int try_status = (step);                                                             \
        if (try_status != STATUS_DONE)                                                             \
            return try_status;                                                                     \
    } while (0)

/* Such as "1.5 GiB". */
typedef struct size_text {
    char text[24];
} size_text;

size_text format_size(uint64_t bytes);

/* Prints the library's text on standard output, ending its last line if need be. */
void print_lines(const char *text);

/* A quoted JSON string. */
void write_json_string(FILE *stream, const char *text);

static inline void print_json_string(const char *text)
{
    write_json_string(stdout, text);
}

#endif
