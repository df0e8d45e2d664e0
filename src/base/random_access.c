/* Positioned reads and writes, on Windows and on POSIX. */
#include "base/random_access.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_BYTES = 4096, MAX_TRANSFER = 1 << 30 };

struct clbi_random_file {
    int descriptor;
    uint64_t bytes;
    char path[PATH_BYTES];
    char name[PATH_BYTES];
};

/* Like system calls, the functions for each system fail with a negative number and set errno. */
#ifdef _WIN32
#include <windows.h>

#define OPEN_FLAGS (O_BINARY | O_NOINHERIT)
#define fsync _commit

static int64_t transfer(int descriptor, void *data, size_t bytes, uint64_t at, bool writes)
{
    HANDLE handle = (HANDLE)_get_osfhandle(descriptor);
    OVERLAPPED position = {.Offset = (DWORD)at, .OffsetHigh = (DWORD)(at >> 32)};
    DWORD count = 0;
    if (writes ? WriteFile(handle, data, (DWORD)bytes, &count, &position)
               : ReadFile(handle, data, (DWORD)bytes, &count, &position))
        return count;
    errno = GetLastError() == ERROR_DISK_FULL ? ENOSPC : EIO;
    return GetLastError() == ERROR_HANDLE_EOF ? 0 : -1;
}

static int open_scratch(clbi_random_file *file, uint64_t bytes)
{
    char folder[MAX_PATH + 1] = ".";
    GetTempPathA(sizeof folder, folder);
    (void)snprintf(file->name, sizeof file->name, "%s", folder);
    errno = EACCES;
    if (!GetTempFileNameA(folder, "clb", 0, file->path))
        return -1;
    file->descriptor = open(file->path, O_RDWR | O_TEMPORARY | OPEN_FLAGS);
    if (file->descriptor >= 0)
        errno = _chsize_s(file->descriptor, (int64_t)bytes);
    return errno == 0 ? 0 : -1;
}

#else
#include <sys/statvfs.h>

/* Without O_NONBLOCK, opening a pipe would wait for its other end before it could be refused. */
#define OPEN_FLAGS (O_CLOEXEC | O_NONBLOCK)

static int64_t transfer(int descriptor, void *data, size_t bytes, uint64_t at, bool writes)
{
    return writes ? pwrite(descriptor, data, bytes, (off_t)at)
                  : pread(descriptor, data, bytes, (off_t)at);
}

/* The default is /var/tmp because /tmp is often memory. */
static int open_scratch(clbi_random_file *file, uint64_t bytes)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/var/tmp";
    (void)snprintf(file->name, sizeof file->name, "%s", folder);
    (void)snprintf(file->path, sizeof file->path, "%s/clb-XXXXXX", folder);
    file->descriptor = mkstemp(file->path);
    struct statvfs disk;
    if (file->descriptor < 0 || unlink(file->path) != 0 ||
        fcntl(file->descriptor, F_SETFD, FD_CLOEXEC) != 0 || fstatvfs(file->descriptor, &disk) != 0)
        return -1;
    /* Better refused now than after it has filled the disk. */
    errno = ENOSPC;
    if (disk.f_blocks > 0 && bytes / disk.f_frsize > disk.f_bavail)
        return -1;
    return ftruncate(file->descriptor, (off_t)bytes);
}

#endif

static clb_status failure(const char *verb, const clbi_random_file *file)
{
    return CLBI_FAIL(CLB_ERROR_IO, "cannot %s %s: %s", verb, file->name, strerror(errno));
}

static clb_status open_regular(clbi_random_file *file, clbi_file_mode mode)
{
    const char *verb = mode == CLBI_FILE_READ ? "read" : "write";
    struct stat info;
    file->descriptor =
        open(file->path, (mode == CLBI_FILE_READ ? O_RDONLY : O_WRONLY) | OPEN_FLAGS);
    if (file->descriptor < 0 || fstat(file->descriptor, &info) != 0)
        return failure(verb, file);
    if (!S_ISREG(info.st_mode))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "cannot %s %s in blocks: it is not a regular file",
                         verb, file->name);
    file->bytes = (uint64_t)info.st_size;
    return CLB_OK;
}

static clb_status hand_over(clbi_random_file **out, clbi_random_file *file, clb_status status)
{
    *out = status == CLB_OK ? file : NULL;
    if (status != CLB_OK)
        clbi_random_close(file);
    return status;
}

clb_status clbi_random_open(clbi_random_file **out, const char *path, const char *name,
                            clbi_file_mode mode)
{
    clbi_random_file *file = clbi_alloc(1, sizeof *file);
    if (!file)
        return hand_over(out, file, CLB_ERROR_NO_MEMORY);
    file->descriptor = -1;
    (void)snprintf(file->name, sizeof file->name, "%s", name);
    const bool fits = snprintf(file->path, sizeof file->path, "%s", path) < PATH_BYTES;
    errno = ENAMETOOLONG;
    return hand_over(out, file, fits ? open_regular(file, mode) : failure("open", file));
}

clb_status clbi_random_scratch(clbi_random_file **out, uint64_t bytes)
{
    clbi_random_file *file = clbi_alloc(1, sizeof *file);
    if (!file)
        return hand_over(out, file, CLB_ERROR_NO_MEMORY);
    file->descriptor = -1;
    file->bytes = bytes;
    if (open_scratch(file, bytes) == 0)
        return hand_over(out, file, CLB_OK);
    return hand_over(out, file,
                     CLBI_FAIL(CLB_ERROR_NO_MEMORY,
                               "cannot keep %" PRIu64 " bytes in a temporary file in %s: %s", bytes,
                               file->name, strerror(errno)));
}

void clbi_random_close(clbi_random_file *file)
{
    if (file && file->descriptor >= 0)
        (void)close(file->descriptor);
    clbi_free(file);
}

uint64_t clbi_random_bytes(const clbi_random_file *file)
{
    return file->bytes;
}

static clb_status transfer_all(clbi_random_file *file, char *data, size_t bytes, uint64_t at,
                               bool writes)
{
    const char *verb = writes ? "write" : "read";
    for (size_t done = 0; done < bytes;) {
        const size_t wanted = bytes - done < MAX_TRANSFER ? bytes - done : MAX_TRANSFER;
        const int64_t count = transfer(file->descriptor, data + done, wanted, at + done, writes);
        if (count == 0)
            return CLBI_FAIL(CLB_ERROR_IO, "cannot %s %s: it was cut short while in use", verb,
                             file->name);
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return failure(verb, file);
    }
    return CLB_OK;
}

clb_status clbi_random_read(void *data, size_t bytes, clbi_random_file *file, uint64_t at)
{
    return transfer_all(file, data, bytes, at, false);
}

clb_status clbi_random_write(clbi_random_file *file, uint64_t at, const void *data, size_t bytes)
{
    return transfer_all(file, (char *)data, bytes, at, true);
}

clb_status clbi_random_flush(clbi_random_file *file)
{
    return fsync(file->descriptor) == 0 || errno == EINVAL ? CLB_OK : failure("write", file);
}
