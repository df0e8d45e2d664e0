/* Any text is refused with a reason, or gives exactly the elements that its shape calls for. */
#include "fuzz.h"

#include "clb/literal.h"

static void make_tensor(const literal *value)
{
    CLB_AUTO(clb_tensor) *t = NULL;
    EXPECT(clb_tensor_from_host(&t, small_context(), value->dtype, value->ndim, value->shape,
                                value->data, value->nbytes) == CLB_OK);
    char *text;
    EXPECT(clb_tensor_format(&text, t) == CLB_OK);
    clb_text_release(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    const bool meant = is_literal(text);
    literal value;
    if (literal_parse(&value, text)) {
        EXPECT(meant);
        if (value.data)
            make_tensor(&value);
        literal_release(&value);
    } else {
        EXPECT(*value.problem && !value.data);
    }
    free(text);
    return 0;
}
