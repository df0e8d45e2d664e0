/* clb tune: finding and saving the configurations that suit a device. */
#include "commands.h"
#include "device.h"
#include "message.h"
#include "progress.h"

#include <stdlib.h>

static int tune(clb_context *ctx, double seconds)
{
    char *summary;
    progress bar = progress_start("tuning");
    const clb_status status = clb_context_tune(&summary, ctx, seconds, progress_update, &bar);
    progress_erase();
    TRY(checked(status));
    print_lines(summary);
    clb_text_release(summary);
    return STATUS_DONE;
}

static int reset(clb_context *ctx)
{
    TRY(checked(clb_context_reset_tuning(ctx)));
    printf("%s has the default configurations again.\n", device_name(ctx));
    return STATUS_DONE;
}

int tune_command(int argc, char **argv)
{
    const char *device = NULL;
    const char *limit = NULL;
    bool resets = false;
    const option_spec options[] = {
        device_option(&device),
        {"--seconds", NULL, "N", "when to stop, compiling included (default 60)", .value = &limit},
        {"--reset", .help = "forget what was saved for the device, and time nothing",
         .flag = &resets},
        {0},
    };
    const command_spec spec = {
        "[--device SELECTOR] [--seconds N] [--reset]",
        "Times the few configurations of each loop on a device, and saves those that are\n"
        "right and clearly faster than the default. Programs that start later use them,\n"
        "until the driver or the library changes. Run it while the device is idle.\n"
        "Ctrl-C leaves the saved choice as it was.\n",
        "  clb tune\n"
        "  clb tune --device nvidia --seconds 120\n"
        "  clb tune --reset\n",
        .options = options,
    };
    int status;
    if (!parse_command_line(&status, NULL, &spec, argc, argv))
        return status;
    char *end = NULL;
    const double seconds = limit ? strtod(limit, &end) : 0;
    if (limit && (*end || !(seconds > 0)))
        return FAIL(STATUS_USAGE, "--seconds takes a positive number, not '%s'", limit);
    if (limit && resets)
        return FAIL(STATUS_USAGE, "--reset times nothing, so it takes no --seconds");

    CLB_AUTO(clb_context) *ctx = NULL;
    TRY(checked(clb_context_create(&ctx, device, NULL)));
    return resets ? reset(ctx) : tune(ctx, seconds);
}
