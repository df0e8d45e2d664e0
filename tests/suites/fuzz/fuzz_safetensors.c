/* Any bytes are refused with the file's name, or hold tensors that load as they are described and
 * that take no more memory than the file has bytes. */
#include "fuzz.h"
#include "io/formats.h"
#include <clbroadcast/files.h>

#include <unistd.h>

/* Writes a file of `prefix` and then `data`, and returns its path. */
static const char *store(const void *prefix, size_t prefix_size, const uint8_t *data, size_t size)
{
    static FILE *file;
    static char path[32];
    if (!file)
        file = tmpfile();
    EXPECT(file && ftruncate(fileno(file), 0) == 0);
    rewind(file);
    fwrite(prefix, 1, prefix_size, file);
    fwrite(data, 1, size, file);
    EXPECT(fflush(file) == 0);
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    return path;
}

static size_t load(clb_archive *archive, const char *key)
{
    clb_archive_info info = {.struct_size = sizeof info};
    CLB_AUTO(clb_tensor) *t = NULL;
    const clb_status status = clb_archive_get_info(&info, archive, key);
    EXPECT(status == CLB_OK || status == CLB_ERROR_UNSUPPORTED || status == CLB_ERROR_LIMIT);
    EXPECT(clb_archive_load(&t, small_context(), archive, key) == status);
    if (status != CLB_OK)
        return 0;
    EXPECT(clb_tensor_dtype(t) == info.dtype && clb_tensor_ndim(t) == info.ndim);
    EXPECT(memcmp(clb_tensor_shape(t), info.shape, info.ndim * sizeof *info.shape) == 0);
    return clb_tensor_nbytes(t);
}

static void try_file(const char *path, size_t size)
{
    CLB_AUTO(clb_archive) *archive = NULL;
    if (clb_archive_open(&archive, path) != CLB_OK)
        EXPECT(!archive && strstr(clb_last_error(), path));
    size_t loaded = 0;
    for (size_t i = 0; i < clb_archive_count(archive); i++)
        loaded += load(archive, clb_archive_key(archive, i));
    EXPECT(loaded <= size && live_tensors() == 0);
}

/* The input is tried as a whole file, and as one whose header ends at the last brace, since
 * mutation alone would rarely keep the length right. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const clbi_format *format = clbi_format_identify("", (const char *)data, size);
    /* Zip files are libzip's to read, and an index has its own fuzzer. */
    if (!format || (format->kind != CLBI_FORMAT_NPZ && format->kind != CLBI_FORMAT_JSON))
        try_file(store("", 0, data, size), size);
    uint64_t length = size;
    while (length > 0 && data[length - 1] != '}')
        length--;
    try_file(store(&length, sizeof length, data, size), size);
    return 0;
}
