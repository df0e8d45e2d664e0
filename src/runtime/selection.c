/* From a selector to a device: each term in turn, and each term's matches from the best down. */
#include "backend/opencl/selector.h"
#include "backend/preview/preview.h"
#include "backend/reference/reference.h"
#include "base/memory.h"
#include "base/versioned.h"
#include "runtime/context.h"

#include <string.h>

typedef struct search {
    const clb_context_options *options; /* NULL if the device is only to be named, not opened */
    const clb_device_list *list;        /* NULL until a term needs it: `ref` loads no driver */
    clb_device_list *own_list;
    clbi_text failures;
    bool out_of_memory; /* was the latest failure */

    const clbi_device *device; /* the choice; NULL for the reference */
    clbi_backend *backend;
} search;

static clb_status try_device(search *s, const clbi_device *device)
{
    CLB_TRY(clbi_device_prove(device));
    if (s->options)
        CLB_TRY(clbi_opencl_create(&s->backend, device, NULL, s->options));
    s->device = device;
    return CLB_OK;
}

/* CLB_ERROR_NO_DEVICE sends the search on to the next term. */
static clb_status try_term(search *s, const clbi_term *term)
{
    if (term->kind == CLBI_TERM_REFERENCE)
        return s->options ? clbi_reference_create(&s->backend, s->options) : CLB_OK;
    if (!s->list) {
        CLB_TRY(clb_device_list_create(&s->own_list));
        s->list = s->own_list;
    }
    CLB_TRY(clbi_opencl_claim()); /* the caller's list may be from before a fork */
    for (const clbi_device *device = NULL;
         (device = clbi_term_next_match(term, s->list, device));) {
        const clb_status status = try_device(s, device);
        if (status == CLB_OK || status == CLB_ERROR_ARGUMENT)
            return status;
        s->out_of_memory = status == CLB_ERROR_NO_MEMORY;
        clbi_text_printf(&s->failures, "\n  %s does not work: %s", device->selector,
                         clb_last_error());
    }
    return CLB_ERROR_NO_DEVICE;
}

static clb_status nothing_matched(search *s, const char *selector)
{
    clbi_text *text = &s->failures;
    for (size_t i = 0; i < s->list->count; i++) {
        const clbi_device *device = &s->list->devices[i];
        clbi_text_printf(text, "\n  %s is %s, on %s", device->selector, device->name,
                         device->platform);
    }
    for (const char *line = s->list->problems; *line;) {
        const size_t length = strcspn(line, "\n");
        clbi_text_printf(text, "\n  %.*s", (int)length, line);
        line += length + (line[length] != '\0');
    }
    return CLBI_FAIL(s->out_of_memory ? CLB_ERROR_NO_MEMORY : CLB_ERROR_NO_DEVICE,
                     "no working OpenCL device matches \"%s\"%s", selector,
                     text->data ? text->data : "");
}

static clb_status try_terms(search *s, const char *selector)
{
    CLB_TRY(clbi_selector_check(selector));
    for (const char *cursor = selector; cursor;) {
        clbi_term term;
        cursor = clbi_term_read(&term, cursor);
        const clb_status status = try_term(s, &term);
        if (status != CLB_ERROR_NO_DEVICE)
            return status;
    }
    return nothing_matched(s, selector);
}

static clb_status choose(search *s, const char *selector)
{
    char *preset = NULL;
    const char *origin = NULL;
    if (!selector)
        CLB_TRY(clbi_selector_default(&preset, &origin));
    clbi_saved_error saved;
    clbi_error_save(&saved);
    const clb_status status = try_terms(s, selector ? selector : preset ? preset : "auto");
    if (status == CLB_OK)
        clbi_error_restore(&saved);
    else if (preset && status != CLB_ERROR_ARGUMENT)
        clbi_error_set("%s\n  the selector comes from %s", clb_last_error(), origin);
    clbi_free(preset);
    clbi_text_discard(&s->failures);
    clb_device_list_release(s->own_list);
    return status;
}

clb_status clb_context_create(clb_context **out, const char *selector,
                              const clb_context_options *options)
{
    CLBI_REQUIRE(out);
    *out = NULL;
    clb_context_options ours;
    CLB_TRY(clbi_context_read_options(&ours, options));
    search s = {.options = &ours};
    CLB_TRY(ours.target ? clbi_preview_create(&s.backend, &ours) : choose(&s, selector));
    return clbi_context_wrap(out, s.backend, ours.strict);
}

clb_status clb_device_list_select(clb_device_info *info, const clb_device_list *list,
                                  const char *selector)
{
    CLBI_REQUIRE(info);
    CLBI_REQUIRE(list);
    search s = {.list = list};
    CLB_TRY(choose(&s, selector));
    const clb_device_info ours = s.device ? clbi_device_info(s.device) : clbi_reference_device;
    return clbi_versioned_write(info, &ours, sizeof ours);
}
