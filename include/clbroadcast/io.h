/* NumPy's .npy files, and tensors as text.
 *
 * A file that is damaged or cut short is CLB_ERROR_IO, and one of a dtype that the library lacks is
 * CLB_ERROR_UNSUPPORTED. Elements pass through a buffer of a few megabytes, whatever their count.
 */
#ifndef CLBROADCAST_IO_H
#define CLBROADCAST_IO_H

#include <clbroadcast/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reads format versions 1 to 3, in either byte order. A file in Fortran order gives a tensor with
 * column-major strides. */
CLB_API clb_status clb_npy_load(clb_tensor **out, clb_context *ctx, const char *path);

/* Writes in C order, atomically: a failure leaves an earlier file intact. A symbolic link is
 * followed; a pipe, a device or /dev/stdout is written directly. The format has no bfloat16, so
 * that is CLB_ERROR_UNSUPPORTED. A path with the ending of another format, such as .csv or .npz, is
 * CLB_ERROR_ARGUMENT. Dimension names are not saved. Waits. */
CLB_API clb_status clb_npy_save(const char *path, const clb_tensor *t);

/* The tensor as PyTorch prints it, shortened when large. Waits. */
CLB_API clb_status clb_tensor_format(char **out, const clb_tensor *t);

/* Loading from elsewhere than a file: memory, an archive, a socket. */

/* Puts the next bytes, at most `nbytes`, into `data`. Returns their count, 0 at the end, or a
 * negative number after a failure. */
typedef int64_t (*clb_read_fn)(void *user, void *data, size_t nbytes);

typedef struct clb_reader {
    size_t struct_size;
    clb_read_fn read;
    void *user;
    const char *name; /* for error messages; may be NULL */
    uint64_t nbytes;  /* if known, so that a header that promises more is refused at once; or 0 */
} clb_reader;

/* Like clb_npy_load. It reads nothing past the array's last byte. */
CLB_API clb_status clb_npy_load_from(clb_tensor **out, clb_context *ctx, const clb_reader *reader);

/* Headers, for programs that map a file or read only a part of it. */

/* Only the library makes one, so later versions may add members at the end. */
typedef struct clb_npy_header {
    clb_dtype dtype;
    bool fortran_order;
    bool byte_swapped; /* the elements are not in this machine's byte order */
    size_t ndim;
    const int64_t *shape;
    const int64_t *strides; /* in elements, for either order */
    uint64_t data_offset;   /* of the first element, in bytes; in old files, not always aligned */
    uint64_t data_bytes;
} clb_npy_header;

/* Reads the header only, and checks that the file is long enough for it. */
CLB_API clb_status clb_npy_header_load(clb_npy_header **out, const char *path);

/* The same, leaving the reader at the first element. */
CLB_API clb_status clb_npy_header_load_from(clb_npy_header **out, const clb_reader *reader);

CLB_API void clb_npy_header_release(clb_npy_header *header);

/* Saving in steps: a file larger than the device, one that several processes fill, or several
 * files that must change together. A writer fills a hidden draft beside its path, and the path is
 * untouched until the commit. One thread at a time may use a writer. */

typedef struct clb_npy_writer clb_npy_writer;

/* Starts the draft of a C-order array, under the rules of clb_npy_save. */
CLB_API clb_status clb_npy_writer_create(clb_npy_writer **out, const char *path, clb_dtype dtype,
                                         size_t ndim, const int64_t *shape);

/* Starts the draft of a file in another format: `header`, and then `data_bytes` of elements. */
CLB_API clb_status clb_npy_writer_create_raw(clb_npy_writer **out, const char *path,
                                             const void *header, size_t header_bytes,
                                             uint64_t data_bytes);

/* Starts a raw draft of any length, for new content that is made from the file's old content. Read
 * the file only afterwards: this waits until any other such writer of the same file, in any thread
 * or process, has been released. So start several in the same order everywhere. */
CLB_API clb_status clb_npy_writer_create_update(clb_npy_writer **out, const char *path);

/* Adds the elements of `t`, in row-major order, after those added before. Its dtype must be the
 * file's, unless the writer is raw; its shape is free. Waits. */
CLB_API clb_status clb_npy_writer_append(clb_npy_writer *writer, const clb_tensor *t);

/* Adds bytes that are on the host, as they are. */
CLB_API clb_status clb_npy_writer_append_bytes(clb_npy_writer *writer, const void *data,
                                               size_t nbytes);

/* In place of appending: grows the draft to its full size, so that any process can open
 * clb_npy_writer_draft_path and store the elements, in this machine's byte order, from
 * *data_offset on, which in a .npy file is a multiple of 64. CLB_ERROR_UNSUPPORTED if there is no
 * draft. */
CLB_API clb_status clb_npy_writer_reserve(uint64_t *data_offset, clb_npy_writer *writer);

/* The draft's absolute path, for other processes to open or a signal handler to unlink. NULL for a
 * pipe or a device, which is written directly. */
CLB_API const char *clb_npy_writer_draft_path(const clb_npy_writer *writer);

/* Replaces all the files, or none. Each writer must be full or reserved. Afterwards, whatever the
 * outcome, they can only be released. */
CLB_API clb_status clb_npy_writer_commit(size_t nwriters, clb_npy_writer *const *writers);

/* Deletes the draft, unless it was committed. */
CLB_API void clb_npy_writer_release(clb_npy_writer *writer);

static inline void clb_npy_header_cleanup(clb_npy_header **header)
{
    clb_npy_header_release(*header);
}

static inline void clb_npy_writer_cleanup(clb_npy_writer **writer)
{
    clb_npy_writer_release(*writer);
}

#ifdef __cplusplus
}
#endif

#endif
