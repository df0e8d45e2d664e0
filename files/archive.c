/* Archives, whatever their format: telling which it is, and finding a tensor by its key. */
#include "archive.h"

#include "safetensors.h"
#include <clbroadcast/tensor.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifdef CLB_HAVE_LIBZIP
#define NPZ_FORMAT (&clbi_npz_format)
#else
#define NPZ_FORMAT NULL
#endif
#ifdef CLB_HAVE_JANSSON
#define SAFETENSORS_FORMAT (&clbi_safetensors_format)
#define INDEX_FORMAT (&clbi_index_format)
#else
#define SAFETENSORS_FORMAT NULL
#define INDEX_FORMAT NULL
#endif

static clb_status open_file(clb_archive *archive)
{
    /* Opening a pipe would wait for its other end. */
    struct stat info;
    if (stat(archive->path, &info) == 0 && !S_ISREG(info.st_mode))
        return FAIL(CLB_ERROR_UNSUPPORTED, "cannot read %s: an archive must be a regular file%s",
                    archive->path,
                    S_ISDIR(info.st_mode) ? ", such as a model's model.safetensors or "
                                            "model.safetensors.index.json"
                                          : "");
    archive->file = fopen(archive->path, "rb");
    if (!archive->file || fstat(fileno(archive->file), &info) != 0)
        return FAIL(CLB_ERROR_IO, "cannot read %s: %s", archive->path, strerror(errno));
    (void)setvbuf(archive->file, NULL, _IONBF, 0); /* every read is large, or the only one */
    archive->bytes = (uint64_t)info.st_size;
    return CLB_OK;
}

static clb_status use_format(clb_archive *archive, const clbi_archive_format *format,
                             const char *library)
{
    archive->format = format;
    if (!format)
        return FAIL(CLB_ERROR_UNSUPPORTED,
                    "cannot read %s: clbroadcast was built without %s; install it and build again",
                    archive->path, library);
    return format->open(archive);
}

clb_status clbi_archive_read(void *data, size_t bytes, const clb_archive *archive, uint64_t at)
{
    clearerr(archive->file);
    if (fseeko(archive->file, (off_t)at, SEEK_SET) == 0 &&
        fread(data, 1, bytes, archive->file) == bytes)
        return CLB_OK;
    return FAIL(CLB_ERROR_IO, "cannot read %s: %s", archive->path,
                feof(archive->file) ? "it was cut short while in use" : strerror(errno));
}

clb_status clbi_archive_refuse(const clb_archive *archive, const clbi_format *format)
{
    return FAIL(CLB_ERROR_IO, "%s is not a safetensors or .npz file: it is %s; %s", archive->path,
                format->name, format->advice);
}

static clb_status open_format(clb_archive *archive, bool only_safetensors)
{
    char start[CLBI_FORMAT_START_BYTES] = "";
    const size_t count = fread(start, 1, sizeof start, archive->file);
    const clbi_format *format = clbi_format_identify(archive->path, start, count);
    /* The reader of safetensors can say best what is wrong with a damaged one. */
    if (!format && count > SAFETENSORS_LENGTH_BYTES &&
        (start[SAFETENSORS_LENGTH_BYTES] == '{' || clbi_safetensors_length(start) < archive->bytes))
        return use_format(archive, SAFETENSORS_FORMAT, "Jansson");
    if (!format)
        return FAIL(CLB_ERROR_IO, "%s is not a safetensors or .npz file: %s", archive->path,
                    count ? "it does not start like either" : "it is empty");
    if (only_safetensors && format->kind != CLBI_FORMAT_SAFETENSORS &&
        format->kind != CLBI_FORMAT_FOREIGN)
        return FAIL(CLB_ERROR_IO, "%s is not a safetensors file: it is %s", archive->path,
                    format->name);
    switch (format->kind) {
    case CLBI_FORMAT_NPZ:
        return use_format(archive, NPZ_FORMAT, "libzip");
    case CLBI_FORMAT_SAFETENSORS:
        return use_format(archive, SAFETENSORS_FORMAT, "Jansson");
    case CLBI_FORMAT_JSON:
        return use_format(archive, INDEX_FORMAT, "Jansson");
    default:
        return clbi_archive_refuse(archive, format);
    }
}

clb_status clbi_archive_reserve_keys(clb_archive *archive, size_t count)
{
    archive->keys = calloc(count + 1, sizeof *archive->keys);
    archive->sorted = calloc(count + 1, sizeof *archive->sorted);
    return archive->keys && archive->sorted ? CLB_OK : OUT_OF_MEMORY(archive->path);
}

clb_status clbi_archive_add_key(clb_archive *archive, const char *key)
{
    char **place = &archive->keys[archive->count];
    *place = strdup(key);
    if (!*place)
        return OUT_OF_MEMORY(archive->path);
    archive->sorted[archive->count++] = place;
    return CLB_OK;
}

static int by_key(const void *left, const void *right)
{
    char **a = *(char **const *)left;
    char **b = *(char **const *)right;
    const int order = strcmp(*a, *b);
    return order ? order : (a > b) - (a < b);
}

static clb_status open_archive(clb_archive **out, const char *path, bool only_safetensors)
{
    const size_t path_bytes = strlen(path) + 1;
    clb_archive *archive = calloc(1, sizeof *archive + path_bytes);
    if (!archive)
        return OUT_OF_MEMORY(path);
    memcpy(archive->path, path, path_bytes);
    clb_status status = open_file(archive);
    if (status == CLB_OK)
        status = open_format(archive, only_safetensors);
    if (status != CLB_OK) {
        clb_archive_release(archive);
        return status;
    }
    qsort(archive->sorted, archive->count, sizeof *archive->sorted, by_key);
    *out = archive;
    return CLB_OK;
}

clb_status clb_archive_open(clb_archive **out, const char *path)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(path);
    return open_archive(out, path, false);
}

clb_status clbi_safetensors_open(clb_archive **out, const char *path)
{
    *out = NULL;
    return open_archive(out, path, true);
}

void clb_archive_release(clb_archive *archive)
{
    if (!archive)
        return;
    if (archive->format)
        archive->format->close(archive);
    if (archive->file)
        (void)fclose(archive->file);
    for (size_t i = 0; i < archive->count; i++)
        free(archive->keys[i]);
    free(archive->keys);
    free(archive->sorted);
    free(archive);
}

size_t clb_archive_count(const clb_archive *archive)
{
    return archive ? archive->count : 0;
}

const char *clb_archive_key(const clb_archive *archive, size_t index)
{
    return index < clb_archive_count(archive) ? archive->keys[index] : NULL;
}

size_t clbi_archive_find_key(const clb_archive *archive, const char *key)
{
    size_t low = 0;
    for (size_t high = archive->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(*archive->sorted[middle], key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const bool is_found = low > 0 && strcmp(*archive->sorted[low - 1], key) == 0;
    return is_found ? (size_t)(archive->sorted[low - 1] - archive->keys) : archive->count;
}

static clb_status find(size_t *index, const clb_archive *archive, const char *key)
{
    *index = archive->format->find(archive, key);
    if (*index < archive->count)
        return CLB_OK;
    char keys[400] = "none";
    size_t used = 0;
    for (size_t i = 0; i < archive->count && used < sizeof keys; i++)
        used += (size_t)snprintf(keys + used, sizeof keys - used, "%s%s", i ? ", " : "",
                                 archive->keys[i]);
    return FAIL(CLB_ERROR_ARGUMENT, "%s has no member '%s' (its keys: %s%s)", archive->path, key,
                keys, used < sizeof keys ? "" : "...");
}

clb_status clb_archive_get_info(clb_archive_info *info, clb_archive *archive, const char *key)
{
    REQUIRE(info);
    REQUIRE(archive);
    REQUIRE(key);
    if (info->struct_size < sizeof *info)
        return FAIL(CLB_ERROR_ARGUMENT, "%s: set `struct_size` to sizeof(clb_archive_info)",
                    __func__);
    size_t index;
    CLB_TRY(find(&index, archive, key));
    return archive->format->describe(info, archive, index);
}

clb_status clb_archive_load(clb_tensor **out, clb_context *ctx, clb_archive *archive,
                            const char *key)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(ctx);
    REQUIRE(archive);
    REQUIRE(key);
    size_t index;
    CLB_TRY(find(&index, archive, key));
    const clb_status status = archive->format->load(out, ctx, archive, index);
    if (status != CLB_OK) {
        clb_tensor_release(*out);
        *out = NULL;
    }
    return status;
}

void clb_archive_set_progress(clb_archive *archive, clb_progress_fn progress, void *user)
{
    if (archive) {
        archive->progress = progress;
        archive->user = user;
    }
}
