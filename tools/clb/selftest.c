/* clb selftest: every op and dtype on a device, against the reference. */
#include "commands.h"
#include "device.h"
#include "message.h"
#include "progress.h"

int selftest_command(int argc, char **argv)
{
    const char *device = NULL;
    const option_spec options[] = {device_option(&device), {0}};
    const command_spec spec = {
        "[--device SELECTOR]",
        "Runs every op on every dtype on a device, and compares with the plain C\n"
        "reference. The summary is fit to paste into a bug report. The exit status is 3\n"
        "if a value is wrong. The first run compiles kernels, which can take minutes.\n",
        "  clb selftest\n"
        "  clb selftest --device gpu > report.txt\n",
        .options = options,
    };
    int status;
    if (!parse_command_line(&status, NULL, &spec, argc, argv))
        return status;

    /* Not open_device: falling back on the reference would pass without testing anything. */
    CLB_AUTO(clb_context) *ctx = NULL;
    TRY(checked(clb_context_create(&ctx, device, NULL)));
    char *summary;
    uint64_t mismatches = 0;
    progress bar = progress_start("testing");
    TRY(checked(clb_context_selftest(&summary, &mismatches, ctx, progress_update, &bar)));
    progress_erase();
    print_lines(summary);
    clb_text_release(summary);
    return mismatches ? STATUS_MISMATCH : STATUS_DONE;
}
