/* clb bench: the command line, and the loop over the chosen workloads. */
#include "bench/bench.h"

#include "bench/output.h"
#include "clb/device.h"
#include "clb/message.h"
#include "clb/progress.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_ROUNDS = 5 };

typedef struct bench_request {
    word_list names;
    const char *selector;
    const char *check;
    const char *rounds;
    const char *seed;
    const char *keep;
    bool list;
    bool json;

    /* What the seed gives, at the size of the device. */
    uint64_t seed_number;
    const workload *rows;
    size_t count;
} bench_request;

static bool parse_request(int *status, bench_request *request, int argc, char **argv)
{
    const option_spec options[] = {
        device_option(&request->selector),
        {"--json", NULL, NULL, "print JSON instead of a table", .flag = &request->json},
        {"--list", NULL, NULL, "show the workloads at the device's size; run nothing",
         .flag = &request->list},
        {"--check", NULL, "EXTENT", "how much of each result to check: sample (default), all, none",
         .value = &request->check},
        {"--rounds", NULL, "N", "turns that each workload and its baselines take (default 5)",
         .value = &request->rounds},
        {"--seed", NULL, "N", "draws the set layouts (default 1)", .value = &request->seed},
        {"--keep", NULL, "FOLDER", "write the last workload's operands and timed results there",
         .value = &request->keep},
        {0},
    };
    const command_spec spec = {
        .synopsis = "[WORKLOAD | SET]... [OPTIONS]",
        .description =
            "Times kernels and programs on one device, and checks their results against the\n"
            "reference. The sets are main, awkward, dtypes, large, small, queued, programs,\n"
            "odd_programs, held_out, layers, models, odd_main and layouts; by default all run.\n"
            "On a GPU most are up to 8 times as large, by its memory, to outgrow its cache.\n"
            "\n"
            "A time is the median from a call that allocates its result to the end of the\n"
            "wait. Bandwidth counts each operand's own bytes once, plus the result's. It is\n"
            "held against the device's fastest copy, or its fastest fill for a workload that\n"
            "only writes, measured in turns with the workload.\n",
        .examples = "  clb bench\n"
                    "  clb bench main --device gpu --json\n"
                    "  clb bench bias softmax --check all\n",
        .options = options,
        .max_words = MAX_WORDS,
    };
    return parse_command_line(status, &request->names, &spec, argc, argv);
}

static bool goes_by(const workload *row, const char *name)
{
    return strcmp(row->name, name) == 0 || strcmp(row->set, name) == 0;
}

static bool is_chosen(const workload *row, const word_list *names)
{
    for (size_t i = 0; i < names->count; i++)
        if (goes_by(row, names->items[i]))
            return true;
    return names->count == 0;
}

static int find_rows(bench_request *request)
{
    char *end = NULL;
    const long seed = request->seed ? strtol(request->seed, &end, 10) : 1;
    if ((end && (*end || end == request->seed)) || seed < 0)
        return FAIL(STATUS_USAGE, "--seed takes a whole number, not '%s'", request->seed);
    request->seed_number = (uint64_t)seed;
    request->rows = list_workloads(&request->count, request->seed_number);
    const word_list *names = &request->names;
    for (size_t i = 0; i < names->count; i++) {
        size_t row = 0;
        while (row < request->count && !goes_by(&request->rows[row], names->items[i]))
            row++;
        if (row == request->count)
            return FAIL(STATUS_USAGE, "no workload or set is called '%s': see 'clb bench --list'",
                        names->items[i]);
    }
    return STATUS_DONE;
}

static int read_settings(bench_setup *setup, const bench_request *request)
{
    if (!request->check || strcmp(request->check, "sample") == 0)
        setup->check = CHECK_SAMPLE;
    else if (strcmp(request->check, "all") == 0)
        setup->check = CHECK_ALL;
    else if (strcmp(request->check, "none") == 0)
        setup->check = CHECK_NONE;
    else
        return FAIL(STATUS_USAGE, "--check takes sample, all or none, not '%s'", request->check);

    char *end = NULL;
    const long rounds = request->rounds ? strtol(request->rounds, &end, 10) : DEFAULT_ROUNDS;
    if ((end && *end) || rounds < 1 || rounds > MAX_ROUNDS)
        return FAIL(STATUS_USAGE, "--rounds takes a whole number from 1 to %d, not '%s'",
                    MAX_ROUNDS, request->rounds);
    setup->rounds = (size_t)rounds;
    setup->keep = request->keep;
    return STATUS_DONE;
}

static int list_rows(const bench_request *request)
{
    bench_output output = {.json = request->json};
    output_begin(&output, NULL);
    for (const workload *row = request->rows; row < request->rows + request->count; row++)
        if (is_chosen(row, &request->names))
            output_row(&output, row, NULL);
    output_end(&output);
    return STATUS_DONE;
}

/* A workload that fails does not stop the others: on a new device, the rest is still of use. */
static int run_rows(const bench_setup *setup, const bench_request *request)
{
    uint64_t total = 0;
    for (size_t i = 0; i < request->count; i++)
        total += is_chosen(&request->rows[i], &request->names);

    bench_output output = {.json = request->json};
    output_begin(&output, &setup->device);
    progress bar = progress_start("");
    uint64_t done = 0;
    int status = STATUS_DONE;
    for (const workload *row = request->rows; row < request->rows + request->count; row++) {
        if (!is_chosen(row, &request->names))
            continue;
        bar.label = row->name;
        progress_update(&bar, done++, total);
        measurement result;
        const int measured = measure(&result, setup, row);
        if (measured != STATUS_DONE) {
            status = FAIL(measured, "the workload '%s' failed", row->name);
            continue;
        }
        output_row(&output, row, &result);
        if (result.check.mismatches)
            status = FAIL(STATUS_MISMATCH, "the result of '%s' is wrong", row->name);
    }
    output_end(&output);
    return status;
}

int bench_command(int argc, char **argv)
{
    bench_request request = {0};
    int status = STATUS_DONE;
    if (!parse_request(&status, &request, argc, argv))
        return status;
    bench_setup setup = {.device.struct_size = sizeof setup.device};
    TRY(find_rows(&request));
    TRY(read_settings(&setup, &request));

    CLB_AUTO(clb_context) *ctx = NULL;
    TRY(open_device(&ctx, request.selector, NULL));
    TRY(checked(clb_context_get_device(&setup.device, ctx)));
    request.rows =
        list_scaled_workloads(&request.count, request.seed_number, workload_scale(&setup.device));
    if (request.list)
        return list_rows(&request);
    setup.ctx = ctx;
    baselines plain = {0};
    if (!is_reference(ctx)) {
        setup.baselines = &plain;
        status = baselines_open(&plain, ctx);
    }
    if (status == STATUS_DONE)
        status = run_rows(&setup, &request);
    baselines_close(&plain);
    return status;
}
