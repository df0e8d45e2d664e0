/* Reading an .npz archive, which is a zip file of .npy files. */
#include "archive.h"

#include <stdlib.h>
#include <string.h>
#include <zip.h>

typedef struct npz {
    zip_t *zip;
    clb_npy_header **headers; /* of each member, once it has been described */
} npz;

/* A member while it is read. */
typedef struct member {
    const clb_archive *archive;
    zip_file_t *file;
    clb_reader reader;
    uint64_t position;
    bool reports;       /* progress */
    bool is_array;      /* by its name, or by its first bytes */
    clb_status stopped; /* why a read failed */
    char name[1024];
} member;

static const char *member_name(const clb_archive *archive, size_t index)
{
    const npz *self = archive->state;
    const char *name = zip_get_name(self->zip, index, 0);
    return name ? name : "";
}

static bool is_named_npy(const char *name)
{
    const char *extension = strrchr(name, '.');
    return extension && strcmp(extension, ".npy") == 0;
}

/* Other formats are zip files too. One with no array is named by its ending. */
static clb_status add_keys(clb_archive *archive, size_t count)
{
    CLB_TRY(clbi_archive_reserve_keys(archive, count));
    bool has_array = false;
    for (size_t i = 0; i < count; i++) {
        CLB_TRY(clbi_archive_add_key(archive, member_name(archive, i)));
        if (is_named_npy(archive->keys[i])) {
            *strrchr(archive->keys[i], '.') = '\0';
            has_array = true;
        }
    }
    const clbi_format *named = clbi_format_by_ending(archive->path, strlen(archive->path));
    if (!has_array && named && named->kind == CLBI_FORMAT_FOREIGN)
        return clbi_archive_refuse(archive, named);
    return CLB_OK;
}

static clb_status open_zip(npz *self, clb_archive *archive)
{
    zip_error_t error;
    zip_error_init(&error);
    rewind(archive->file);
    zip_source_t *source = zip_source_filep_create(archive->file, 0, -1, &error);
    if (source) {
        archive->file = NULL; /* the source closes it */
        self->zip = zip_open_from_source(source, ZIP_RDONLY, &error);
    }
    if (!self->zip) {
        clbi_files_error("cannot read %s: %s", archive->path, zip_error_strerror(&error));
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return self->zip ? CLB_OK : CLB_ERROR_IO;
}

static clb_status open_npz(clb_archive *archive)
{
    npz *self = archive->state = calloc(1, sizeof *self);
    if (!self)
        return OUT_OF_MEMORY(archive->path);
    CLB_TRY(open_zip(self, archive));
    const size_t count = (size_t)zip_get_num_entries(self->zip, 0);
    self->headers = calloc(count + 1, sizeof *self->headers);
    return self->headers ? add_keys(archive, count) : OUT_OF_MEMORY(archive->path);
}

/* As in NumPy, the exact name comes before the name with .npy added, and of members with one name
 * the last counts, since appending to an archive is how a member is replaced. */
static size_t find(const clb_archive *archive, const char *key)
{
    const npz *self = archive->state;
    if (zip_name_locate(self->zip, key, 0) >= 0)
        for (size_t i = archive->count; i-- > 0;)
            if (strcmp(member_name(archive, i), key) == 0)
                return i;
    return clbi_archive_find_key(archive, key);
}

static int64_t read_member(void *user, void *data, size_t nbytes)
{
    member *from = user;
    const int64_t count = zip_fread(from->file, data, nbytes);
    if (count < 0) {
        from->stopped = CLB_ERROR_IO;
    } else if (count > 0) {
        from->is_array |= from->position == 0 && *(const char *)data == '\x93';
        from->position += (uint64_t)count;
        if (from->reports)
            from->stopped =
                clbi_archive_advance(from->archive, from->position, from->reader.nbytes);
    }
    return from->stopped == CLB_OK ? count : -1;
}

static clb_status open_member(member *from, const clb_archive *archive, size_t index)
{
    const npz *self = archive->state;
    *from = (member){.archive = archive, .is_array = is_named_npy(member_name(archive, index))};
    (void)snprintf(from->name, sizeof from->name, "%s:%s", archive->path, archive->keys[index]);
    zip_stat_t info;
    if (zip_stat_index(self->zip, index, 0, &info) == 0)
        from->file = zip_fopen_index(self->zip, index, 0);
    if (!from->file)
        return FAIL(CLB_ERROR_IO, "cannot read %s: %s", from->name, zip_strerror(self->zip));
    from->reader = (clb_reader){sizeof from->reader, read_member, from, from->name, info.size};
    return CLB_OK;
}

/* The .npy reader knows that a read failed, but not why. A member that is no array, such as a note
 * that was packed with them, is not damage. */
static clb_status close_member(member *from, clb_status outcome)
{
    if (from->stopped == CLB_ERROR_IO)
        clbi_files_error("cannot read %s: %s", from->name, zip_file_strerror(from->file));
    else if (from->stopped == CLB_ERROR_CANCELLED)
        clbi_files_error("loading %s was cancelled", from->name);
    zip_fclose(from->file);
    if (from->stopped != CLB_OK)
        return from->stopped;
    return outcome == CLB_ERROR_IO && !from->is_array ? CLB_ERROR_UNSUPPORTED : outcome;
}

static clb_status describe(clb_archive_info *info, clb_archive *archive, size_t index)
{
    const npz *self = archive->state;
    if (!self->headers[index]) {
        member from;
        CLB_TRY(open_member(&from, archive, index));
        CLB_TRY(close_member(&from, clb_npy_header_load_from(&self->headers[index], &from.reader)));
    }
    const clb_npy_header *header = self->headers[index];
    *info = (clb_archive_info){info->struct_size, header->dtype, header->fortran_order,
                               header->ndim, header->shape};
    return CLB_OK;
}

static clb_status load(clb_tensor **out, clb_context *ctx, clb_archive *archive, size_t index)
{
    member from;
    CLB_TRY(open_member(&from, archive, index));
    from.reports = true;
    const clb_status outcome = clb_npy_load_from(out, ctx, &from.reader);
    /* The checksum is compared only on reading past the member's end. */
    char rest[4096];
    while (outcome == CLB_OK && read_member(&from, rest, sizeof rest) > 0)
        continue;
    return close_member(&from, outcome);
}

static void close_npz(clb_archive *archive)
{
    npz *self = archive->state;
    if (!self)
        return;
    for (size_t i = 0; i < archive->count; i++)
        clb_npy_header_release(self->headers[i]);
    free(self->headers);
    if (self->zip)
        zip_discard(self->zip);
    free(self);
}

const clbi_archive_format clbi_npz_format = {open_npz, find, describe, load, close_npz};
