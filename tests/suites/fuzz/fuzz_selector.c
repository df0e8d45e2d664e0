/* Any text is a syntax error, or each of its terms matches a device at most once. The devices are
 * made up, so no driver is needed. */
#include "fuzz.h"

#include "backend/opencl/selector.h"

static clbi_device devices[] = {
    {.selector = "0:0", .name = "pthread", .platform = "PoCL", .type = CL_DEVICE_TYPE_CPU},
    {.selector = "1:0", .name = "GeForce", .vendor = "NVIDIA", .type = CL_DEVICE_TYPE_GPU},
    {.selector = "1:1",
     .name = "gfx1100",
     .vendor = "Advanced Micro Devices, Inc.",
     .type = CL_DEVICE_TYPE_GPU,
     .unified_memory = CL_TRUE},
    {.selector = "2:0", .name = "llvmpipe", .platform = "rusticl", .type = CL_DEVICE_TYPE_GPU},
    {.selector = "3:0", .type = CL_DEVICE_TYPE_ACCELERATOR},
};

static void match(const clbi_term *term)
{
    const clb_device_list list = {.devices = devices, .count = sizeof devices / sizeof *devices};
    unsigned seen = 0;
    for (const clbi_device *found = NULL; (found = clbi_term_next_match(term, &list, found));) {
        const unsigned bit = 1U << (found - devices);
        EXPECT(!(seen & bit));
        seen |= bit;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    const clb_status status = clbi_selector_check(text);
    EXPECT(status == CLB_OK || status == CLB_ERROR_SYNTAX || status == CLB_ERROR_LIMIT);
    for (const char *cursor = text; status == CLB_OK && cursor;) {
        clbi_term term;
        cursor = clbi_term_read(&term, cursor);
        EXPECT(term.length > 0 && term.text >= text && term.text + term.length <= text + size);
        match(&term);
    }
    free(text);
    return 0;
}
