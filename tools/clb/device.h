/* Choosing the device that a command runs on. */
#ifndef CLB_TOOL_DEVICE_H
#define CLB_TOOL_DEVICE_H

#include "options.h"

#include <clbroadcast/context.h>

/* The --device row of a command's table. */
option_spec device_option(const char **selector);

/* Opens what `selector` picks. With NULL that is the user's default or else the best device and, as
 * a last resort, the reference, which is announced along with what to install. `options` may be
 * NULL. */
int open_device(clb_context **out, const char *selector, const clb_context_options *options);

/* The name of the context's device, which lives as long as the context. */
const char *device_name(const clb_context *ctx);

bool is_reference(const clb_context *ctx);

#endif
