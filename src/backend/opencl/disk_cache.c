/* The disk cache: one file an entry, named by the hash of its key.
 *
 * A file holds a header, the whole key and the data. The key makes a collision a miss, and the
 * checksum makes damage one: drivers crash on a damaged binary. A file appears by renaming, so
 * processes need no lock. */
#include "backend/opencl/disk_cache.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/versioned.h"

#include <clbroadcast/context.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    DEFAULT_MAX_BYTES = 256 << 20,
    MAX_ENTRY_BYTES = 64 << 20,
    ABANDONED_SECONDS = 3600 /* after which a half-written file is taken to have lost its process */
};

static const char suffix[] = ".bin";
static const char magic[8] = {'c', 'l', 'b', 'c', 'a', 'c', 'h', '1'};

typedef struct header {
    char magic[8];
    uint64_t key_bytes;
    uint64_t checksum; /* of all that follows */
} header;

clb_status clbi_disk_cache_limit(uint64_t *max_bytes)
{
    const char *text = getenv("CLB_CACHE");
    *max_bytes = DEFAULT_MAX_BYTES;
    if (!text || !*text)
        return CLB_OK;
    if (strcmp(text, "off") == 0)
        *max_bytes = 0;
    else if (!clbi_size_parse(max_bytes, text))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "CLB_CACHE is \"%s\": expected off, or a size such as 64M or 1.5G", text);
    return CLB_OK;
}

static clb_status path_of(clbi_path *path, const char *key)
{
    char name[32];
    (void)snprintf(name, sizeof name, "%016" PRIx64 "%s",
                   clbi_hash(CLBI_HASH_START, key, strlen(key)), suffix);
    return clbi_folder_path(path, CLBI_CACHE_FOLDER, name);
}

static bool is_entry(const clbi_folder_entry *file)
{
    return strspn(file->name, "0123456789abcdef") == 16 && strcmp(file->name + 16, suffix) == 0;
}

static bool is_abandoned(const clbi_folder_entry *file)
{
    return strstr(file->name, ".tmp") && file->modified < (int64_t)time(NULL) - ABANDONED_SECONDS;
}

static header header_of(const char *file, size_t file_bytes, size_t key_bytes)
{
    header head = {
        .key_bytes = key_bytes,
        .checksum = clbi_hash(CLBI_HASH_START, file + sizeof head, file_bytes - sizeof head),
    };
    memcpy(head.magic, magic, sizeof magic);
    return head;
}

static bool is_sound(const char *file, size_t file_bytes, const char *key)
{
    const size_t key_bytes = strlen(key);
    if (file_bytes < sizeof(header) + key_bytes)
        return false;
    const header expected = header_of(file, file_bytes, key_bytes);
    return memcmp(file, &expected, sizeof expected) == 0 &&
           memcmp(file + sizeof expected, key, key_bytes) == 0;
}

unsigned char *clbi_disk_cache_load(size_t *bytes, const char *key)
{
    clbi_saved_error saved;
    clbi_error_save(&saved);
    clbi_path path;
    char *file = NULL;
    size_t file_bytes = 0;
    if (path_of(&path, key) != CLB_OK ||
        clbi_path_read(&file, &file_bytes, &path, MAX_ENTRY_BYTES) != CLB_OK || !file ||
        !is_sound(file, file_bytes, key)) {
        clbi_free(file);
        clbi_error_restore(&saved);
        return NULL;
    }
    clbi_path_touch(&path);
    *bytes = file_bytes - sizeof(header) - strlen(key);
    return memmove(file, file + (file_bytes - *bytes), *bytes);
}

static int newest_first(const void *a, const void *b)
{
    const int64_t first = ((const clbi_folder_entry *)a)->modified;
    const int64_t second = ((const clbi_folder_entry *)b)->modified;
    return (first < second) - (first > second);
}

/* Keeps the newest entries that `room` bytes hold. */
static clb_status evict(uint64_t room)
{
    clbi_folder_entry *files;
    size_t count;
    CLB_TRY(clbi_folder_list(&files, &count, CLBI_CACHE_FOLDER));
    if (count > 0)
        qsort(files, count, sizeof *files, newest_first);
    clb_status status = CLB_OK;
    uint64_t total = 0;
    for (size_t i = 0; i < count && status == CLB_OK; i++) {
        total += is_entry(&files[i]) ? files[i].bytes : 0;
        if (is_entry(&files[i]) ? total >= room : is_abandoned(&files[i]))
            status = clbi_folder_remove(CLBI_CACHE_FOLDER, files[i].name);
    }
    clbi_free(files);
    return status;
}

static clb_status store(const char *key, const void *data, size_t bytes, uint64_t max_bytes)
{
    const size_t key_bytes = strlen(key);
    const size_t file_bytes = sizeof(header) + key_bytes + bytes;
    if (file_bytes > max_bytes || file_bytes > MAX_ENTRY_BYTES)
        return CLB_ERROR_LIMIT;
    clbi_path path;
    CLB_TRY(path_of(&path, key));
    CLB_TRY(clbi_folder_create(CLBI_CACHE_FOLDER));
    CLB_TRY(evict(max_bytes - file_bytes));
    char *file = clbi_alloc(file_bytes, 1);
    if (!file)
        return CLB_ERROR_NO_MEMORY;
    memcpy(file + sizeof(header), key, key_bytes); // NOLINT(bugprone-not-null-terminated-result)
    memcpy(file + sizeof(header) + key_bytes, data, bytes);
    const header head = header_of(file, file_bytes, key_bytes);
    memcpy(file, &head, sizeof head);
    const clb_status status = clbi_file_replace(path.text, file, file_bytes);
    clbi_free(file);
    return status;
}

bool clbi_disk_cache_store(const char *key, const void *data, size_t bytes, uint64_t max_bytes)
{
    clbi_saved_error saved;
    clbi_error_save(&saved);
    const bool stored = store(key, data, bytes, max_bytes) == CLB_OK;
    clbi_error_restore(&saved);
    return stored;
}

clb_status clb_cache_get_info(clb_cache_info *info)
{
    CLBI_REQUIRE(info);
    clb_cache_info ours = {.struct_size = sizeof ours};
    CLB_TRY(clbi_disk_cache_limit(&ours.max_bytes));
    clbi_folder_entry *files;
    size_t count;
    CLB_TRY(clbi_folder_list(&files, &count, CLBI_CACHE_FOLDER));
    for (size_t i = 0; i < count; i++) {
        ours.entries += is_entry(&files[i]);
        ours.bytes += is_entry(&files[i]) ? files[i].bytes : 0;
    }
    clbi_free(files);
    return clbi_versioned_write(info, &ours, sizeof ours);
}

clb_status clb_cache_get_path(char **out)
{
    CLBI_REQUIRE_OUT(out);
    clbi_path path;
    CLB_TRY(clbi_folder_path(&path, CLBI_CACHE_FOLDER, NULL));
    *out = clbi_duplicate(path.text, strlen(path.text) + 1, 1);
    return *out ? CLB_OK : CLB_ERROR_NO_MEMORY;
}

clb_status clb_cache_clear(void)
{
    return evict(0);
}
