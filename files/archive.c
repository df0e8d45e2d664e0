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
#else
#define SAFETENSORS_FORMAT NULL
#endif

static clb_status open_file(clb_archive *archive)
{
    /* Opening a pipe would wait for its other end. */
    struct stat info;
    if (stat(archive->path, &info) == 0 && !S_ISREG(info.st_mode))
        return FAIL(CLB_ERROR_UNSUPPORTED, "cannot read %s: an archive must be a regular file",
                    archive->path);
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

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Safetensors has no magic string: the length of a header comes first, and then a JSON object. */
static clb_status open_format(clb_archive *archive)
{
    char start[32] = "";
    const size_t count = fread(start, 1, sizeof start - 1, archive->file);
    if (starts_with(start, "PK\3\4") || starts_with(start, "PK\5\6"))
        return use_format(archive, NPZ_FORMAT, "libzip");
    const char *why = "it does not start like either";
    if (starts_with(start, "\x93NUMPY"))
        why = "it is a .npy file, which has no keys";
    else if (starts_with(start, "version https://git-lfs"))
        why = "it is a Git LFS pointer to one, so run 'git lfs pull'";
    else if (count <= SAFETENSORS_LENGTH_BYTES)
        why = count ? "it is too short" : "it is empty";
    else if (start[SAFETENSORS_LENGTH_BYTES] == '{' ||
             clbi_safetensors_length(start) < archive->bytes)
        return use_format(archive, SAFETENSORS_FORMAT, "Jansson");
    return FAIL(CLB_ERROR_IO, "%s is not a safetensors or .npz file: %s", archive->path, why);
}

clb_status clb_archive_open(clb_archive **out, const char *path)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(path);
    const size_t path_bytes = strlen(path) + 1;
    clb_archive *archive = calloc(1, sizeof *archive + path_bytes);
    if (!archive)
        return OUT_OF_MEMORY(path);
    memcpy(archive->path, path, path_bytes);
    clb_status status = open_file(archive);
    if (status == CLB_OK)
        status = open_format(archive);
    if (status == CLB_OK)
        *out = archive;
    else
        clb_archive_release(archive);
    return status;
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
