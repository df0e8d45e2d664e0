/* The library's folders in the user's home, by the XDG convention or that of Windows. */
#include "base/folder.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

typedef struct place {
    const char *variable;
    const char *home; /* the variable that counts if the first is not set */
    const char *below_home;
    const char *folder;
} place;

#ifdef _WIN32

static const place places[] = {
    [CLBI_CACHE_FOLDER] = {"XDG_CACHE_HOME", "LOCALAPPDATA", "", "clbroadcast"},
    [CLBI_TUNING_FOLDER] = {"XDG_CACHE_HOME", "LOCALAPPDATA", "", "clbroadcast/tuning"},
    [CLBI_CONFIG_FOLDER] = {"XDG_CONFIG_HOME", "APPDATA", "", "clbroadcast"},
};

static int make_folder(const char *path)
{
    return mkdir(path);
}

#else

static const place places[] = {
    [CLBI_CACHE_FOLDER] = {"XDG_CACHE_HOME", "HOME", "/.cache", "clbroadcast"},
    [CLBI_TUNING_FOLDER] = {"XDG_CACHE_HOME", "HOME", "/.cache", "clbroadcast/tuning"},
    [CLBI_CONFIG_FOLDER] = {"XDG_CONFIG_HOME", "HOME", "/.config", "clbroadcast"},
};

static int make_folder(const char *path)
{
    return mkdir(path, 0700);
}

#endif

static clb_status cannot(const char *verb, const clbi_path *path)
{
    return CLBI_FAIL(CLB_ERROR_IO, "cannot %s %s: %s", verb, path->text, strerror(errno));
}

static bool is_missing(void)
{
    return errno == ENOENT || errno == ENOTDIR;
}

clb_status clbi_folder_path(clbi_path *path, clbi_folder_kind kind, const char *name)
{
    const place *at = &places[kind];
    const char *root = getenv(at->variable);
    const char *below = "";
    if (!root || !*root) {
        root = getenv(at->home);
        below = at->below_home;
    }
    if (!root || !*root)
        return CLBI_FAIL(CLB_ERROR_IO, "neither %s nor %s is set", at->variable, at->home);
    const int length = snprintf(path->text, sizeof path->text, "%s%s/%s%s%s", root, below,
                                at->folder, name ? "/" : "", name ? name : "");
    if (length < 0 || (size_t)length >= sizeof path->text)
        return CLBI_FAIL(CLB_ERROR_IO, "the path in %s or %s is too long", at->variable, at->home);
    return CLB_OK;
}

clb_status clbi_folder_create(clbi_folder_kind kind)
{
    clbi_path path;
    CLB_TRY(clbi_folder_path(&path, kind, NULL));
    for (char *slash = strchr(path.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)make_folder(path.text); /* if this matters, the last one fails too */
        *slash = '/';
    }
    return make_folder(path.text) == 0 || errno == EEXIST ? CLB_OK : cannot("create", &path);
}

/* False also for a file that another process has just removed. */
static bool describe(clbi_folder_entry *entry, clbi_folder_kind kind, const char *name)
{
    clbi_path path;
    struct stat info;
    if (strlen(name) >= sizeof entry->name || clbi_folder_path(&path, kind, name) != CLB_OK ||
        stat(path.text, &info) != 0 || !S_ISREG(info.st_mode))
        return false;
    *entry = (clbi_folder_entry){.bytes = (uint64_t)info.st_size, .modified = info.st_mtime};
    memcpy(entry->name, name, strlen(name) + 1);
    return true;
}

clb_status clbi_folder_list(clbi_folder_entry **entries, size_t *count, clbi_folder_kind kind)
{
    *entries = NULL;
    *count = 0;
    clbi_path path;
    CLB_TRY(clbi_folder_path(&path, kind, NULL));
    DIR *folder = opendir(path.text);
    if (!folder)
        return is_missing() ? CLB_OK : cannot("read", &path);
    clb_status status = CLB_OK;
    size_t capacity = 0;
    for (const struct dirent *file; status == CLB_OK && (file = readdir(folder));) {
        status = CLBI_RESERVE(*entries, capacity, *count + 1);
        if (status == CLB_OK && describe(&(*entries)[*count], kind, file->d_name))
            ++*count;
    }
    (void)closedir(folder);
    if (status != CLB_OK) {
        clbi_free(*entries);
        *entries = NULL;
        *count = 0;
    }
    return status;
}

clb_status clbi_folder_remove(clbi_folder_kind kind, const char *name)
{
    clbi_path path;
    CLB_TRY(clbi_folder_path(&path, kind, name));
    return unlink(path.text) == 0 || is_missing() ? CLB_OK : cannot("remove", &path);
}

static clb_status read_whole(char **data, size_t *bytes, clbi_file *file, size_t max_bytes)
{
    if (file->bytes > max_bytes)
        return CLBI_FAIL(CLB_ERROR_IO, "%s is larger than %zu bytes", file->path, max_bytes);
    char *content = clbi_alloc((size_t)file->bytes + 1, 1);
    if (!content)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = clbi_file_read(bytes, content, (size_t)file->bytes, file);
    if (status == CLB_OK)
        *data = content;
    else
        clbi_free(content);
    return status;
}

clb_status clbi_path_read(char **data, size_t *bytes, const clbi_path *path, size_t max_bytes)
{
    *data = NULL;
    *bytes = 0;
    struct stat info;
    if (stat(path->text, &info) != 0 || !S_ISREG(info.st_mode))
        return CLB_OK;
    clbi_file file;
    CLB_TRY(clbi_file_open(&file, path->text));
    const clb_status status = read_whole(data, bytes, &file, max_bytes);
    clbi_file_close(&file);
    return status;
}

void clbi_path_touch(const clbi_path *path)
{
    (void)utime(path->text, NULL);
}
