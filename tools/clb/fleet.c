/* Dealing a machine's devices among its ranks, and reporting what each device did. */
#include "fleet.h"

#include "device.h"
#include "io/formats.h"
#include "message.h"
#include "roles.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Such as 2, 0:1 or gpu:1. */
static bool is_numbered(const char *selector)
{
    if (!selector || strchr(selector, ','))
        return false;
    const char *colon = strrchr(selector, ':');
    const char *number = colon ? colon + 1 : selector;
    return strspn(number, "0123456789") == strlen(number);
}

/* Lists the devices of the same model as the one that `selector` picks, unless it picks by number.
 * A selector that picks nothing lists nothing, and opening it will say why. */
static clb_status list_alike(word_list *alike, const clb_device_list *list, const char *selector)
{
    char *preferred = NULL;
    if (!selector)
        CLB_TRY(clb_selector_get_default(&preferred));
    const bool exact = is_numbered(selector ? selector : preferred);
    clb_text_release(preferred);
    clb_device_info picked = {.struct_size = sizeof picked};
    if (exact || clb_device_list_select(&picked, list, selector) != CLB_OK)
        return CLB_OK;
    for (size_t i = 0; i < clb_device_list_count(list) && alike->count < MAX_WORDS; i++) {
        clb_device_info device = {.struct_size = sizeof device};
        CLB_TRY(clb_device_list_get_info(&device, list, i));
        if (strcmp(device.name, picked.name) == 0 && strcmp(device.platform, picked.platform) == 0)
            alike->items[alike->count++] = device.selector;
    }
    return CLB_OK;
}

static int open_one(fleet *devices, const char *selector, const clb_context_options *options)
{
    TRY(open_device(&devices->contexts[devices->count], selector, options));
    devices->count++;
    return STATUS_DONE;
}

int fleet_open(fleet *devices, const word_list *selectors, const clb_context_options *options,
               const ranks *group)
{
    if (selectors->count > 1) {
        for (size_t i = group->local_rank % selectors->count; i < selectors->count;
             i += group->local_count)
            TRY(open_one(devices, selectors->items[i], options));
        return STATUS_DONE;
    }
    const char *selector = selectors->count > 0 ? selectors->items[0] : NULL;
    if (group->local_count == 1)
        return open_one(devices, selector, options);
    CLB_AUTO(clb_device_list) *list = NULL;
    word_list alike = {0};
    TRY(checked(clb_device_list_create(&list)));
    TRY(checked(list_alike(&alike, list, selector)));
    return open_one(devices, alike.count ? alike.items[group->local_rank % alike.count] : selector,
                    options);
}

void fleet_release(fleet *devices)
{
    while (devices->count > 0)
        clb_context_release(devices->contexts[--devices->count]);
}

static int cannot_write(const char *path)
{
    return FAIL(STATUS_FAILED, "cannot write %s: %s", path, strerror(errno));
}

int check_stats_path(const char *path)
{
    /* It may be a shard that an operand's index names, which no check of roles can see. */
    const clbi_format *format = clbi_format_by_ending(path, strlen(path));
    if (format && format->kind == CLBI_FORMAT_SAFETENSORS)
        return FAIL(STATUS_USAGE,
                    "cannot write %s: its ending says that it is %s, but --stats is JSON", path,
                    format->name);
    if (access(path, F_OK) == 0)
        return access(path, W_OK) == 0 ? STATUS_DONE : cannot_write(path);
    FILE *file = fopen(path, "wx");
    if (!file)
        return cannot_write(path);
    (void)fclose(file);
    (void)remove(path);
    return STATUS_DONE;
}

/* It holds no pointer, since it travels between ranks. */
typedef struct record {
    char selector[32];
    char name[256];
    uint64_t peak_bytes;
    clb_stream_stats work;
    bool is_last; /* of its rank */
} record;

/* These getters fail only on a wrong argument. */
static record record_of(const fleet *devices, size_t index, clb_context *stream)
{
    record entry = {.work.struct_size = sizeof entry.work, .is_last = index + 1 == devices->count};
    clb_device_info device = {.struct_size = sizeof device, .selector = "", .name = ""};
    clb_context_stats memory = {.struct_size = sizeof memory};
    (void)clb_context_get_device(&device, devices->contexts[index]);
    (void)clb_context_get_stats(&memory, devices->contexts[index]);
    (void)clb_stream_get_stats(&entry.work, stream, index);
    (void)snprintf(entry.selector, sizeof entry.selector, "%s", device.selector);
    (void)snprintf(entry.name, sizeof entry.name, "%s", device.name);
    entry.peak_bytes = memory.peak_bytes;
    return entry;
}

static void print_record(FILE *file, const record *entry, size_t rank, bool is_last)
{
    (void)fprintf(file, "  {\"rank\": %zu, \"device\": \"%s\", \"name\": ", rank, entry->selector);
    write_json_string(file, entry->name);
    (void)fprintf(file,
                  ", \"blocks\": %" PRIu64 ", \"peak_device_bytes\": %" PRIu64
                  ", \"bytes_to_device\": %" PRIu64 ", \"bytes_from_device\": %" PRIu64 "}%s\n",
                  entry->work.blocks, entry->peak_bytes, entry->work.bytes_to_device,
                  entry->work.bytes_from_device, is_last ? "\n]" : ",");
}

/* The file behind /dev/stdout or /dev/stderr may be a log, which must not be emptied. */
static FILE *open_stats(const char *path)
{
    const bool is_shared = is_open_as(path, STDOUT_FILENO) || is_open_as(path, STDERR_FILENO);
    (void)fflush(stdout);
    return fopen(path, is_shared ? "a" : "w");
}

int fleet_write_stats(const char *path, const fleet *devices, clb_context *stream,
                      const ranks *group)
{
    const clb_ranks *all = &group->all;
    FILE *file = all->rank == 0 ? open_stats(path) : NULL;
    int status = file || all->rank > 0 ? STATUS_DONE : cannot_write(path);
    if (file)
        (void)fputs("[\n", file);
    for (size_t rank = 0; rank < all->count; rank++) {
        record entry = {0};
        for (size_t i = 0; !entry.is_last; i++) {
            if (rank == all->rank)
                entry = record_of(devices, i, stream);
            if (all->count > 1 && !all->broadcast(all->user, &entry, sizeof entry, rank))
                ranks_abort(group, FAIL(STATUS_FAILED, "cannot collect the statistics"));
            if (file)
                print_record(file, &entry, rank, entry.is_last && rank + 1 == all->count);
        }
    }
    if (file && (ferror(file) | fclose(file)) != 0)
        status = cannot_write(path);
    return ranks_agree(group, status);
}
