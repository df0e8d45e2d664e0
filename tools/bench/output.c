/* The benchmark's output, as a table or as JSON. */
#include "bench/output.h"

#include "clb/message.h"
#include "clb/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const rival_names[] = {
    [RIVAL_DIVIDING] = "dividing",
    [RIVAL_BARE_LAUNCH] = "bare_launch",
    [RIVAL_TENTH] = "tenth",
};

static double bytes_per_second(const measurement *result)
{
    return (double)result->bytes / result->seconds;
}

static const char *baseline_kind(const measurement *result)
{
    return result->only_writes ? "fill" : "copy";
}

static void print_shape(const workload_operand *operand)
{
    for (size_t d = 0; operand->shape[d]; d++)
        printf("%s%" PRId64, d ? "," : "", operand->shape[d]);
}

/* The table */

static void print_definition(const workload *row)
{
    printf("'%s'", row->expression);
    for (const workload_operand *operand = row->operands; operand->name; operand++) {
        printf(" %s='%s:(", operand->name, clb_dtype_name(operand->dtype));
        print_shape(operand);
        printf("%s)'", operand_rank(operand) == 1 ? "," : "");
    }
}

static void print_figures(const workload *row, const measurement *result)
{
    const bool brief = result->seconds < 2e-4;
    printf("%8.2f %s %7.1f GB/s", result->seconds * (brief ? 1e6 : 1e3), brief ? "us" : "ms",
           bytes_per_second(result) / 1e9);
    if (result->best_bytes_per_second > 0)
        printf(" %4.0f%% of a %s's %.1f",
               100 * bytes_per_second(result) / result->best_bytes_per_second,
               baseline_kind(result), result->best_bytes_per_second / 1e9);
    if (result->check.mismatches)
        printf("  WRONG in %" PRIu64 " of %" PRIu64, result->check.mismatches,
               result->check.checked);
    else
        printf("  %s", result->check.checked ? "right" : "unchecked");

    if (result->rival_seconds == 0)
        return;
    const double ratio = result->seconds / result->rival_seconds;
    if (row->rival == RIVAL_DIVIDING)
        printf("\n%26s%.2f times as fast as a kernel that divides", "", 1 / ratio);
    else if (row->rival == RIVAL_BARE_LAUNCH)
        printf("\n%26s%.2f times a bare launch's %.2f us", "", ratio, result->rival_seconds * 1e6);
    else
        printf("\n%26s%.2f times an element's time at a tenth of the size", "", ratio);
}

static void print_table_row(const workload *previous, const workload *row,
                            const measurement *result)
{
    if (!previous || strcmp(previous->set, row->set) != 0)
        printf("%s%s\n", previous ? "\n" : "", row->set);
    printf("  %-21s", row->name);
    if (!result)
        print_definition(row);
    else if (result->skipped)
        printf("   skipped: %s", result->skipped);
    else
        print_figures(row, result);
    putchar('\n');
}

/* JSON */

static void print_member(const char *before, const char *name, const char *text)
{
    printf("%s\"%s\": ", before, name);
    print_json_string(text);
}

static void print_json_figures(const workload *row, const measurement *result)
{
    printf(",\n   \"seconds\": %.6g, \"bytes\": %" PRIu64 ", \"gb_per_second\": %.4g",
           result->seconds, result->bytes, bytes_per_second(result) / 1e9);
    printf(", \"checked\": %" PRIu64 ", \"mismatches\": %" PRIu64, result->check.checked,
           result->check.mismatches);
    if (result->best_bytes_per_second > 0) {
        print_member(",\n   \"baseline\": {", "kind", baseline_kind(result));
        print_member(", ", "name", baseline_name(result->best));
        printf(", \"gb_per_second\": %.4g}, \"share\": %.4g", result->best_bytes_per_second / 1e9,
               bytes_per_second(result) / result->best_bytes_per_second);
    }
    if (result->rival_seconds > 0) {
        print_member(",\n   \"rival\": {", "name", rival_names[row->rival]);
        printf(", \"seconds\": %.6g}", result->rival_seconds);
    }
}

static void print_json_row(const workload *previous, const workload *row, const measurement *result)
{
    print_member(previous ? ",\n  {" : "\n  {", "name", row->name);
    print_member(", ", "set", row->set);
    print_member(", ", "expression", row->expression);
    if (row->update)
        print_member(", ", "update", row->update);
    printf(",\n   \"operands\": [");
    for (const workload_operand *operand = row->operands; operand->name; operand++) {
        print_member(operand == row->operands ? "{" : ", {", "name", operand->name);
        print_member(", ", "dtype", clb_dtype_name(operand->dtype));
        printf(", \"shape\": [");
        print_shape(operand);
        printf("], \"wrt\": %s}", operand->wrt ? "true" : "false");
    }
    putchar(']');
    if (result && result->skipped)
        print_member(",\n   ", "skipped", result->skipped);
    else if (result)
        print_json_figures(row, result);
    putchar('}');
}

void output_begin(const bench_output *output, const clb_device_info *device)
{
    if (!output->json) {
        if (device)
            printf("clbroadcast %s on %s (%s, driver %s)\n\n", clb_version(), device->name,
                   device->platform, device->driver_version);
        if (device && workload_scale(device) > 1)
            printf("The workloads are at scale %d: see 'clb bench --list'.\n\n",
                   workload_scale(device));
        return;
    }
    print_member("{", "version", clb_version());
    if (device) {
        print_member(",\n \"device\": {", "selector", device->selector);
        print_member(", ", "name", device->name);
        print_member(", ", "platform", device->platform);
        print_member(", ", "driver_version", device->driver_version);
        printf(", \"compute_units\": %" PRIu64 ", \"scale\": %d}", device->compute_units,
               workload_scale(device));
    }
    printf(",\n \"rows\": [");
}

void output_row(bench_output *output, const workload *row, const measurement *result)
{
    progress_erase();
    (output->json ? print_json_row : print_table_row)(output->previous, row, result);
    output->previous = row;
    (void)fflush(stdout);
}

void output_end(const bench_output *output)
{
    if (output->json)
        printf("\n]}\n");
}
