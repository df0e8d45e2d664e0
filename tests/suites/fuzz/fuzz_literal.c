/* Any text is refused with a reason, or gives a tensor whose printed form can be read again. */
#include "fuzz.h"

#include "clb/literal.h"

#include <string.h>

static void expect_round_trip(const literal *value)
{
    CLB_AUTO(clb_tensor) *t = NULL;
    if (literal_to_tensor(&t, small_context(), value) != CLB_OK) {
        /* The library alone judges names, and the sizes of an empty tensor. */
        bool has_names = false;
        for (size_t i = 0; i < value->ndim; i++)
            has_names |= value->names[i] != NULL;
        EXPECT(has_names || value->nbytes == 0);
        return;
    }
    char *text;
    EXPECT(clb_tensor_format(&text, t) == CLB_OK);
    literal again;
    if (literal_parse(&again, text)) {
        EXPECT(again.dtype == value->dtype && again.ndim == value->ndim);
        EXPECT(memcmp(again.shape, value->shape, value->ndim * sizeof *value->shape) == 0);
        literal_release(&again);
    } else {
        EXPECT(clb_tensor_numel(t) > 1000 && strstr(again.problem, "shortened"));
    }
    clb_text_release(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    const bool meant = is_literal(text) || resembles_literal(text);
    literal value;
    if (literal_parse(&value, text)) {
        EXPECT(meant);
        if (value.data)
            expect_round_trip(&value);
        literal_release(&value);
    } else {
        EXPECT(*value.problem && !value.data);
    }
    free(text);
    return 0;
}
