/* clb devices and clb select: describing the machine's devices, and what a selector picks. */
#include "commands.h"
#include "message.h"
#include "options.h"

#include <clbroadcast/device.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *type_name(clb_device_type type)
{
    static const char *const names[] = {
        [CLB_DEVICE_REFERENCE] = "reference", [CLB_DEVICE_CPU] = "cpu", [CLB_DEVICE_GPU] = "gpu"};
    return (size_t)type < sizeof names / sizeof *names ? names[type] : "other";
}

static const char *yes_or_no(bool ability)
{
    return ability ? "yes" : "no";
}

static void print_device(const clb_device_info *device, const char *note)
{
    printf("%-5s %s%s\n", device->selector, device->name, note);
    if (device->type == CLB_DEVICE_REFERENCE)
        return;
    printf("      platform:  %s\n", device->platform);
    printf("      vendor:    %s\n", device->vendor);
    printf("      driver:    %s; %s\n", device->driver_version, device->opencl_version);
    printf("      type:      %s, %" PRIu64 " compute units, work-groups of up to %" PRIu64 "\n",
           type_name(device->type), device->compute_units, device->max_work_group_size);
    printf("      memory:    %s%s, buffers of up to %s\n", format_size(device->memory_bytes).text,
           device->shares_host_memory ? " shared with the host" : "",
           format_size(device->max_buffer_bytes).text);
    printf("      abilities: float64 %s, float32 subnormals %s\n", yes_or_no(device->has_float64),
           yes_or_no(device->keeps_subnormals));
}

static void print_text_member(const char *key, const char *value)
{
    printf("      \"%s\": ", key);
    print_json_string(value);
    puts(",");
}

static void print_flag_member(const char *key, bool value)
{
    printf("      \"%s\": %s,\n", key, value ? "true" : "false");
}

static void print_device_json(const clb_device_info *device, size_t index)
{
    printf("%s\n    {\n      \"index\": %zu,\n", index ? "," : "", index);
    print_text_member("selector", device->selector);
    print_text_member("name", device->name);
    print_text_member("vendor", device->vendor);
    print_text_member("platform", device->platform);
    print_text_member("opencl_version", device->opencl_version);
    print_text_member("driver_version", device->driver_version);
    print_text_member("type", type_name(device->type));
    print_flag_member("has_float64", device->has_float64);
    print_flag_member("keeps_subnormals", device->keeps_subnormals);
    print_flag_member("shares_host_memory", device->shares_host_memory);
    printf("      \"compute_units\": %" PRIu64 ",\n", device->compute_units);
    printf("      \"max_work_group_size\": %" PRIu64 ",\n", device->max_work_group_size);
    printf("      \"memory_bytes\": %" PRIu64 ",\n", device->memory_bytes);
    printf("      \"max_buffer_bytes\": %" PRIu64 "\n    }", device->max_buffer_bytes);
}

/* `best` is the selector of the device that `auto` picks, or NULL. */
static clb_status list_as_json(const clb_device_list *list, const char *best)
{
    printf("{\n  \"devices\": [");
    for (size_t i = 0; i < clb_device_list_count(list); i++) {
        clb_device_info device = {.struct_size = sizeof device};
        CLB_TRY(clb_device_list_get_info(&device, list, i));
        print_device_json(&device, i);
    }
    printf("\n  ],\n  \"auto\": ");
    if (best)
        print_json_string(best);
    printf("%s,\n  \"problems\": ", best ? "" : "null");
    print_json_string(clb_device_list_problems(list));
    puts("\n}");
    return CLB_OK;
}

static clb_status list_as_text(const clb_device_list *list, const char *best)
{
    for (size_t i = 0; i < clb_device_list_count(list); i++) {
        clb_device_info device = {.struct_size = sizeof device};
        CLB_TRY(clb_device_list_get_info(&device, list, i));
        const bool is_best = best && strcmp(device.selector, best) == 0;
        char note[48];
        (void)snprintf(note, sizeof note, " (index %zu%s)", i, is_best ? ", picked by auto" : "");
        print_device(&device, note);
    }
    puts("ref   the plain C reference: slow, and needs no driver");
    if (*clb_device_list_problems(list))
        putchar('\n');
    print_lines(clb_device_list_problems(list));
    return CLB_OK;
}

int devices_command(int argc, char **argv)
{
    bool json = false;
    const option_spec options[] = {{"--json", .help = "print JSON", .flag = &json}, {0}};
    const command_spec spec = {
        "[--json]",
        "Lists every OpenCL device with its abilities, and marks the one that 'auto'\n"
        "picks. The first column is a selector for it. If a driver is missing or broken,\n"
        "it says what to install.\n",
        "  clb devices\n"
        "  clb devices --json | jq -r '.devices[].name'\n",
        .options = options,
    };
    int status;
    if (!parse_command_line(&status, NULL, &spec, argc, argv))
        return status;

    CLB_AUTO(clb_device_list) *list = NULL;
    TRY(checked(clb_device_list_create(&list)));
    clb_device_info best = {.struct_size = sizeof best};
    if (clb_device_list_count(list) > 0 && clb_device_list_select(&best, list, "auto") != CLB_OK)
        say("%s", clb_last_error());
    return checked(json ? list_as_json(list, best.selector) : list_as_text(list, best.selector));
}

static int save_selector(const char *selector)
{
    TRY(checked(clb_selector_save(selector)));
    printf("saved '%s' as the default\n", selector);
    const char *override = getenv("CLB_DEVICE");
    if (override && *override)
        say("CLB_DEVICE=%s takes precedence while it is set", override);
    return STATUS_DONE;
}

int select_command(int argc, char **argv)
{
    bool save = false;
    const option_spec options[] = {
        {"--save", .help = "make SELECTOR your default, for the library too", .flag = &save}, {0}};
    const command_spec spec = {
        "[SELECTOR] [--save]",
        "Shows the device that SELECTOR picks. A selector is one of these, or several\n"
        "parted by commas, which are tried in turn:\n"
        "\n"
        "  auto        the best working device: discrete GPU, then integrated, then CPU\n"
        "  gpu, cpu    the best of that type\n"
        "  ref         the plain C reference\n"
        "  1, 0:1      an index, or PLATFORM:DEVICE, as 'clb devices' shows them\n"
        "  nvidia      part of a device, vendor or platform name, in any letter case\n"
        "  gpu:1       the second device of that type; with a name, as in pocl:0, too\n"
        "\n"
        "The default is $CLB_DEVICE, then the saved choice, then auto.\n",
        "  clb select\n"
        "  clb select gpu,cpu\n"
        "  clb select nvidia --save\n",
        .options = options,
        .max_words = 1,
    };
    int status;
    word_list words;
    if (!parse_command_line(&status, &words, &spec, argc, argv))
        return status;
    const char *selector = words.count ? words.items[0] : NULL;
    if (save && !selector)
        return FAIL(STATUS_USAGE, "--save needs a selector, as in: clb select gpu --save");

    CLB_AUTO(clb_device_list) *list = NULL;
    clb_device_info device = {.struct_size = sizeof device};
    TRY(checked(clb_device_list_create(&list)));
    TRY(checked(clb_device_list_select(&device, list, selector)));
    print_device(&device, "");
    return save ? save_selector(selector) : STATUS_DONE;
}
