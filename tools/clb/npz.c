/* Reading one member of an .npz archive, which is a zip file of .npy files. */
#include "npz.h"

#include "report.h"

#ifdef CLB_HAVE_LIBZIP

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

struct npz_member {
    zip_t *archive;
    zip_file_t *file;
};

static size_t key_length(const char *name)
{
    const char *extension = strrchr(name, '.');
    return extension && strcmp(extension, ".npy") == 0 ? (size_t)(extension - name) : strlen(name);
}

/* As in NumPy, the exact name comes before the name with .npy added, and of members with one name
 * the last counts, since appending to an archive is how a member is replaced. */
static bool locate(zip_uint64_t *index, zip_t *archive, const char *key)
{
    static const char *const endings[] = {"", ".npy"};
    const size_t length = strlen(key);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        for (*index = (zip_uint64_t)zip_get_num_entries(archive, 0); (*index)-- > 0;) {
            const char *name = zip_get_name(archive, *index, 0);
            if (name && strncmp(name, key, length) == 0 && strcmp(name + length, endings[i]) == 0)
                return true;
        }
    }
    return false;
}

static int list_keys(zip_t *archive, const char *path, const char *key)
{
    char keys[400] = "";
    const zip_int64_t count = zip_get_num_entries(archive, 0);
    for (zip_int64_t i = 0; i < count; i++) {
        const char *name = zip_get_name(archive, (zip_uint64_t)i, 0);
        const size_t used = strlen(keys);
        if (name)
            (void)snprintf(keys + used, sizeof keys - used, "%s%.*s", used ? ", " : "",
                           (int)key_length(name), name);
    }
    const char *listed = count > 0 ? keys : "none";
    const char *more = strlen(keys) + 1 == sizeof keys ? "..." : "";
    if (!key)
        return FAIL(STATUS_USAGE, "%s is an archive: write %s:KEY (its keys: %s%s)", path, path,
                    listed, more);
    return FAIL(STATUS_FAILED, "%s has no member '%s' (its keys: %s%s)", path, key, listed, more);
}

static int open_member(npz_member *member, uint64_t *nbytes, const char *path, const char *key)
{
    int code = 0;
    member->archive = zip_open(path, ZIP_RDONLY, &code);
    if (!member->archive) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        report("cannot read %s: %s", path, zip_error_strerror(&error));
        zip_error_fini(&error);
        return STATUS_FAILED;
    }
    zip_uint64_t index;
    if (!key || !locate(&index, member->archive, key))
        return list_keys(member->archive, path, key);
    zip_stat_t info;
    if (zip_stat_index(member->archive, index, 0, &info) == 0)
        member->file = zip_fopen_index(member->archive, index, 0);
    if (!member->file)
        return FAIL(STATUS_FAILED, "cannot read %s:%s: %s", path, key,
                    zip_strerror(member->archive));
    *nbytes = info.size;
    return STATUS_DONE;
}

int npz_open(npz_member **out, uint64_t *nbytes, const char *path, const char *key)
{
    *out = calloc(1, sizeof **out);
    const int status =
        *out ? open_member(*out, nbytes, path, key) : FAIL(STATUS_FAILED, "out of memory");
    if (status != STATUS_DONE) {
        npz_close(*out);
        *out = NULL;
    }
    return status;
}

int64_t npz_read(npz_member *member, void *data, size_t nbytes)
{
    return zip_fread(member->file, data, nbytes);
}

const char *npz_problem(npz_member *member)
{
    return zip_file_strerror(member->file);
}

void npz_close(npz_member *member)
{
    if (member && member->file)
        zip_fclose(member->file);
    if (member && member->archive)
        zip_discard(member->archive);
    free(member);
}

#else

int npz_open(npz_member **out, uint64_t *nbytes, const char *path, const char *key)
{
    (void)key;
    *out = NULL;
    *nbytes = 0;
    return FAIL(STATUS_FAILED,
                "cannot read %s: this clb was built without libzip; unzip the archive, or install "
                "libzip-dev and build again",
                path);
}

int64_t npz_read(npz_member *member, void *data, size_t nbytes)
{
    (void)member, (void)data, (void)nbytes;
    return -1;
}

const char *npz_problem(npz_member *member)
{
    (void)member;
    return "no libzip";
}

void npz_close(npz_member *member)
{
    (void)member;
}

#endif
