/* Choosing the device that a command runs on. */
#include "device.h"

#include "message.h"

option_spec device_option(const char **selector)
{
    return (option_spec){"--device", NULL, "SELECTOR",
                         "the device to use (see 'clb select --help')", .value = selector};
}

static bool has_default_selector(void)
{
    char *selector = NULL;
    const bool found = clb_selector_get_default(&selector) != CLB_OK || selector;
    clb_text_release(selector);
    return found;
}

int open_device(clb_context **out, const char *selector, const clb_context_options *options)
{
    const clb_status status = clb_context_create(out, selector, options);
    if (status != CLB_ERROR_NO_DEVICE || selector || has_default_selector())
        return checked(status);
    say("%s", clb_last_error());
    say("using the plain C reference instead, which is slow");
    return checked(clb_context_create(out, "ref", options));
}

static clb_device_info info_of(const clb_context *ctx)
{
    clb_device_info info = {.struct_size = sizeof info, .name = ""};
    (void)clb_context_get_device(&info, ctx); /* fails only on a NULL */
    return info;
}

const char *device_name(const clb_context *ctx)
{
    return info_of(ctx).name;
}

bool is_reference(const clb_context *ctx)
{
    return info_of(ctx).type == CLB_DEVICE_REFERENCE;
}
