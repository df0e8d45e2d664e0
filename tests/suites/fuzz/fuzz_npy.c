/* Any bytes are refused with the file's name, or load as their header says and can be printed. */
#include "fuzz.h"

typedef struct cursor {
    const uint8_t *data;
    size_t left;
} cursor;

static int64_t read_memory(void *user, void *data, size_t nbytes)
{
    cursor *from = user;
    const size_t count = nbytes < from->left ? nbytes : from->left;
    memcpy(data, from->data, count);
    *from = (cursor){from->data + count, from->left - count};
    return (int64_t)count;
}

static void load(const uint8_t *data, size_t size, const clb_npy_header *header)
{
    cursor from = {data, size};
    const clb_reader of_unknown_size = {sizeof(clb_reader), read_memory, &from, "fuzz.npy", 0};
    CLB_AUTO(clb_tensor) *t = NULL;
    const clb_status status = clb_npy_load_from(&t, small_context(), &of_unknown_size);
    if (header && header->data_bytes == 0 && status == CLB_ERROR_LIMIT)
        return; /* an empty array may have sizes past the limit of a tensor's */
    EXPECT((status == CLB_OK) == (header != NULL));
    if (!header) {
        EXPECT(!t && strstr(clb_last_error(), "fuzz.npy"));
        return;
    }
    EXPECT(clb_tensor_dtype(t) == header->dtype && clb_tensor_ndim(t) == header->ndim);
    EXPECT(clb_tensor_nbytes(t) == header->data_bytes);
    EXPECT(size - from.left == header->data_offset + header->data_bytes);
    char *text;
    EXPECT(clb_tensor_format(&text, t) == CLB_OK);
    clb_text_release(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cursor from = {data, size};
    const clb_reader reader = {sizeof reader, read_memory, &from, "fuzz.npy", size};
    CLB_AUTO(clb_npy_header) *header = NULL;
    if (clb_npy_header_load_from(&header, &reader) != CLB_OK)
        EXPECT(!header && strstr(clb_last_error(), "fuzz.npy"));
    load(data, size, header);
    EXPECT(live_tensors() == 0);
    return 0;
}
