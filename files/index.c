/* Reading a sharded model through its index, which says which file holds each tensor:
 *
 *     {"weight_map": {"KEY": "model-00001-of-00002.safetensors", ...}}
 *
 * The index is not trusted. One shard is open at a time, so a model may have any number, and one
 * that is missing spoils only its own tensors. */
#include "json.h"
#include "safetensors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define realpath(path, resolved) _fullpath(resolved, path, 0)
#define SEPARATORS "/\\"
#else
#define SEPARATORS "/"
#endif

enum { MAX_INDEX_BYTES = 64 << 20, PATH_BYTES = 4096 };

typedef struct item {
    const char *key; /* this and the next are lent by the document */
    const char *shard;
    size_t position; /* in the document */
    int64_t *shape;  /* once it has been described */
} item;

typedef struct model_index {
    json_t *document;
    char *folder; /* in which the index is named; absolute, and without links */
    char *target; /* the index itself, likewise */
    item *items;  /* shard by shard, like the archive's keys */
    clb_archive *shard;
    const char *shard_name;
} model_index;

static clb_status parse(model_index *self, const clb_archive *archive)
{
    if (archive->bytes > MAX_INDEX_BYTES)
        return FAIL(CLB_ERROR_LIMIT, "%s is too long for a model's index: the limit is %d bytes",
                    archive->path, MAX_INDEX_BYTES);
    json_error_t error;
    CLB_TRY(clbi_archive_read_json(&self->document, &error, archive, 0, (size_t)archive->bytes));
    if (!self->document)
        return FAIL(CLB_ERROR_IO, "%s is not the index of a sharded model: in line %d: %s",
                    archive->path, error.line, error.text);
    return CLB_OK;
}

static bool is_separator(char c)
{
    return c && strchr(SEPARATORS, c);
}

/* The length of the folder's part of `path`, with its last separator. */
static size_t folder_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && !is_separator(path[length - 1]))
        length--;
    return length;
}

static clb_status locate(model_index *self, const clb_archive *archive)
{
    char folder[PATH_BYTES];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)folder_length(archive->path),
                   archive->path);
    self->folder = realpath(folder, NULL);
    self->target = self->folder ? realpath(archive->path, NULL) : NULL;
    return self->target ? CLB_OK
                        : FAIL(CLB_ERROR_IO, "cannot read %s: %s", archive->path, strerror(errno));
}

/* Not absolute on any system, and with no "..". */
static bool stays_in_folder(const char *name)
{
    if (!*name || *name == '/' || strpbrk(name, "\\:"))
        return false;
    for (const char *dots = strstr(name, ".."); dots; dots = strstr(dots + 1, ".."))
        if ((dots == name || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
            return false;
    return true;
}

static int by_shard(const void *left, const void *right)
{
    const item *a = left;
    const item *b = right;
    const int order = strcmp(a->shard, b->shard);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static clb_status read_items(model_index *self, const clb_archive *archive, json_t *map)
{
    void *at = json_object_iter(map);
    for (size_t i = 0; at; i++, at = json_object_iter_next(map, at)) {
        const char *key = json_object_iter_key(at);
        const char *shard = json_string_value(json_object_iter_value(at));
        if (!shard)
            return FAIL(CLB_ERROR_IO, "%s is damaged: '%.200s' has no file's name", archive->path,
                        key);
        if (!stays_in_folder(shard))
            return FAIL(CLB_ERROR_IO, "%s puts '%.200s' in '%.200s', which is outside its folder",
                        archive->path, key, shard);
        self->items[i] = (item){key, shard, i, NULL};
    }
    qsort(self->items, json_object_size(map), sizeof(item), by_shard);
    return CLB_OK;
}

static clb_status open_index(clb_archive *archive)
{
    model_index *self = archive->state = calloc(1, sizeof *self);
    if (!self)
        return OUT_OF_MEMORY(archive->path);
    CLB_TRY(parse(self, archive));
    json_t *map = json_object_get(self->document, "weight_map");
    if (!json_is_object(map))
        return FAIL(CLB_ERROR_IO,
                    "%s is JSON, but has no \"weight_map\" as the index of a sharded model does; "
                    "convert its numbers in Python with json.load and numpy.save",
                    archive->path);
    CLB_TRY(locate(self, archive));
    const size_t count = json_object_size(map);
    self->items = calloc(count + 1, sizeof *self->items);
    if (!self->items)
        return OUT_OF_MEMORY(archive->path);
    CLB_TRY(read_items(self, archive, map));
    CLB_TRY(clbi_archive_reserve_keys(archive, count));
    for (size_t i = 0; i < count; i++)
        CLB_TRY(clbi_archive_add_key(archive, self->items[i].key));
    return CLB_OK;
}

static bool lies_under(const char *path, const char *folder, size_t length)
{
    length -= length > 0 && is_separator(folder[length - 1]);
    return strncmp(path, folder, length) == 0 && is_separator(path[length]);
}

/* A link may come from the same stranger as the index. But Hugging Face's cache links every file of
 * a model into a folder named blobs, and other stores link an index and its shards alike. */
static clb_status check_links(const clb_archive *archive, const char *path)
{
    const model_index *self = archive->state;
    char *target = realpath(path, NULL);
    if (!target)
        return FAIL(CLB_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    const bool is_inside = lies_under(target, self->folder, strlen(self->folder)) ||
                           lies_under(target, self->target, folder_length(self->target)) ||
                           strstr(target, "/blobs/");
    free(target);
    return is_inside ? CLB_OK
                     : FAIL(CLB_ERROR_IO,
                            "%s is a link that leads outside the index's folder: open the shard "
                            "itself, or copy it there",
                            path);
}

static clb_status open_shard(clb_archive *archive, const char *name)
{
    model_index *self = archive->state;
    if (!self->shard || strcmp(self->shard_name, name) != 0) {
        clb_archive_release(self->shard);
        self->shard = NULL;
        self->shard_name = name;
        char path[PATH_BYTES];
        if (snprintf(path, sizeof path, "%s/%s", self->folder, name) >= PATH_BYTES)
            return FAIL(CLB_ERROR_IO, "the name of its shard is too long");
        CLB_TRY(check_links(archive, path));
        CLB_TRY(clbi_safetensors_open(&self->shard, path));
    }
    clb_archive_set_progress(self->shard, archive->progress, archive->user);
    return CLB_OK;
}

/* Leaves the tensor's shard open. A shard that cannot be used is damage to the model, whatever the
 * cause, and so is a key that its shard lacks. */
static clb_status describe_in_shard(clb_archive_info *info, clb_archive *archive, const item *entry)
{
    const model_index *self = archive->state;
    clb_status status = open_shard(archive, entry->shard);
    if (status == CLB_OK)
        status = clb_archive_get_info(info, self->shard, entry->key);
    if (status == CLB_OK || (self->shard && status != CLB_ERROR_ARGUMENT))
        return status;
    return FAIL(status == CLB_ERROR_NO_MEMORY ? status : CLB_ERROR_IO, "cannot load %s:%.200s: %s",
                archive->path, entry->key, clb_last_error());
}

static clb_status describe(clb_archive_info *info, clb_archive *archive, size_t index)
{
    const model_index *self = archive->state;
    item *entry = &self->items[index];
    CLB_TRY(describe_in_shard(info, archive, entry));
    if (!entry->shape)
        entry->shape = calloc(SAFETENSORS_MAX_RANK, sizeof *entry->shape);
    if (!entry->shape)
        return OUT_OF_MEMORY(archive->path);
    info->shape = memcpy(entry->shape, info->shape, info->ndim * sizeof *info->shape);
    return CLB_OK;
}

static clb_status load(clb_tensor **out, clb_context *ctx, clb_archive *archive, size_t index)
{
    const model_index *self = archive->state;
    clb_archive_info info = {.struct_size = sizeof info};
    CLB_TRY(describe_in_shard(&info, archive, &self->items[index]));
    return clb_archive_load(out, ctx, self->shard, self->items[index].key);
}

static void close_index(clb_archive *archive)
{
    model_index *self = archive->state;
    if (!self)
        return;
    clb_archive_release(self->shard);
    for (size_t i = 0; i < archive->count; i++)
        free(self->items[i].shape);
    free(self->items);
    free(self->folder);
    free(self->target);
    json_decref(self->document);
    free(self);
}

const clbi_archive_format clbi_index_format = {open_index, clbi_archive_find_key, describe, load,
                                               close_index};
