/* Reading files, and replacing them atomically. */
#include "base/file.h"

#include "base/hash.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef _WIN32
#include <windows.h>
#define OPEN_FLAGS (O_BINARY | O_NOINHERIT)
#define LOCK_FLAGS O_TEMPORARY
#else
#include <sys/file.h>
#define LOCK_FLAGS O_NOFOLLOW
#define OPEN_FLAGS O_CLOEXEC
#endif

enum { PATH_BYTES = 4096, MAX_LINKS = 40, MAX_TRANSFER = 1 << 30 };

struct clbi_draft {
    char *name; /* as the caller spelt it */
    int descriptor;
    int lock;       /* the descriptor of `lock_path` while that is held, or -1 */
    bool replaces;  /* a file was there */
    bool committed; /* `hidden` is gone */
    char target[PATH_BYTES];
    char hidden[PATH_BYTES]; /* empty if the draft is written directly */
    char backup[PATH_BYTES]; /* a second link to the old file, during a commit */
    char lock_path[PATH_BYTES];
};

static const char *base_name(const char *path)
{
    const char *base = path;
    for (; *path; path++) {
#ifdef _WIN32
        if (*path == '\\')
            base = path + 1;
#endif
        if (*path == '/')
            base = path + 1;
    }
    return base;
}

/* Like the system calls around them, the functions that return bool say why in errno. */
static bool join(char joined[PATH_BYTES], const char *start, size_t length, const char *end)
{
    const size_t end_bytes = strlen(end) + 1;
    if (length + end_bytes > PATH_BYTES) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(joined, start, length);
    memcpy(joined + length, end, end_bytes);
    return true;
}

#ifdef _WIN32

static bool resolve(char target[PATH_BYTES], int *descriptor, const char *path)
{
    *descriptor = -1;
    return _fullpath(target, path, PATH_BYTES) != NULL;
}

static bool move(const char *from, const char *to)
{
    errno = EACCES;
    return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING) != 0;
}

static bool add_link(const char *from, const char *to)
{
    return CreateHardLinkA(to, from, NULL) != 0;
}

static bool wait_for_lock(int descriptor)
{
    OVERLAPPED start = {0};
    errno = EACCES;
    return LockFileEx((HANDLE)_get_osfhandle(descriptor), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &start);
}

static bool flush(int descriptor)
{
    return _commit(descriptor) == 0;
}

static bool grow(int descriptor, uint64_t bytes)
{
    errno = _chsize_s(descriptor, (int64_t)bytes);
    return errno == 0;
}

static void inherit(int descriptor, const struct stat *old)
{
    (void)descriptor;
    (void)old;
}

#else

/* The descriptor that a path such as /dev/stdout stands for, or -1. Replacing the file behind it
 * would cut off the shell that opened it, and reopening it would lose the position. */
static int named_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    for (size_t i = 0; i < CLBI_COUNT(folders); i++) {
        if (strncmp(path, folders[i], strlen(folders[i])) != 0)
            continue;
        const char *digits = path + strlen(folders[i]);
        const size_t length = strspn(digits, "0123456789");
        if (length > 0 && length < 10 && !digits[length])
            return (int)strtol(digits, NULL, 10);
    }
    return -1;
}

static bool make_absolute(char path[PATH_BYTES])
{
    char folder[PATH_BYTES];
    char absolute[PATH_BYTES];
    const char *base = base_name(path);
    return join(folder, path, (size_t)(base - path), ".") && realpath(folder, absolute) &&
           join(absolute, absolute, strlen(absolute), absolute[1] ? "/" : "") &&
           join(absolute, absolute, strlen(absolute), base) && join(path, "", 0, absolute);
}

/* Follows links by hand, because the last may point to a file that does not exist yet. */
static bool resolve(char target[PATH_BYTES], int *descriptor, const char *path)
{
    if (!join(target, "", 0, path))
        return false;
    for (int links = 0; links < MAX_LINKS; links++) {
        *descriptor = named_descriptor(target);
        if (*descriptor >= 0)
            return true;
        char next[PATH_BYTES];
        const ssize_t length = readlink(target, next, sizeof next - 1);
        if (length < 0)
            return make_absolute(target);
        next[length] = '\0';
        if (!join(target, target, next[0] == '/' ? 0 : (size_t)(base_name(target) - target), next))
            return false;
    }
    errno = ELOOP;
    return false;
}

static bool move(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

static bool add_link(const char *from, const char *to)
{
    return link(from, to) == 0;
}

/* Some network file systems have no locks, and saving must work there all the same. */
static bool wait_for_lock(int descriptor)
{
    while (flock(descriptor, LOCK_EX) != 0)
        if (errno != EINTR)
            return errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP;
    return true;
}

static bool flush(int descriptor)
{
    return fsync(descriptor) == 0 || errno == EINVAL;
}

static bool grow(int descriptor, uint64_t bytes)
{
#ifndef __APPLE__
    errno = posix_fallocate(descriptor, 0, (off_t)bytes);
    if (errno != EINVAL && errno != EOPNOTSUPP)
        return errno == 0;
#endif
    return ftruncate(descriptor, (off_t)bytes) == 0;
}

/* Best effort: only root may give a file away, and some file systems have no permissions. */
static void inherit(int descriptor, const struct stat *old)
{
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old->st_gid);
    (void)fchmod(descriptor, old->st_mode & 0777);
}

#endif

static clb_status cannot(const char *verb, const char *path)
{
    return CLBI_FAIL(CLB_ERROR_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

static unsigned transfer_size(size_t bytes)
{
    return bytes < MAX_TRANSFER ? (unsigned)bytes : MAX_TRANSFER;
}

clb_status clbi_file_open(clbi_file *file, const char *path)
{
    *file = (clbi_file){path, open(path, O_RDONLY | OPEN_FLAGS), UINT64_MAX};
    if (file->descriptor < 0)
        return cannot("read", path);
    struct stat info;
    if (fstat(file->descriptor, &info) == 0 && S_ISREG(info.st_mode))
        file->bytes = (uint64_t)info.st_size;
    return CLB_OK;
}

clb_status clbi_file_read(size_t *count, void *data, size_t bytes, clbi_file *file)
{
    for (*count = 0; *count < bytes;) {
        const ssize_t got =
            read(file->descriptor, (char *)data + *count, transfer_size(bytes - *count));
        if (got == 0)
            break;
        if (got > 0)
            *count += (size_t)got;
        else if (errno != EINTR)
            return cannot("read", file->path);
    }
    return CLB_OK;
}

void clbi_file_close(clbi_file *file)
{
    if (file->descriptor >= 0)
        (void)close(file->descriptor);
    file->descriptor = -1;
}

/* The name does not repeat the target's, which may be as long as a name can be. */
static bool name_beside(char name[PATH_BYTES], const char *target)
{
    static atomic_uint serial;
    char base[48];
    (void)snprintf(base, sizeof base, ".clb-%ld-%u.tmp", (long)getpid(),
                   atomic_fetch_add(&serial, 1));
    return join(name, target, (size_t)(base_name(target) - target), base);
}

static bool open_hidden(clbi_draft *draft)
{
    char name[PATH_BYTES];
    do {
        if (!name_beside(name, draft->target))
            return false;
        draft->descriptor =
            open(name, O_WRONLY | O_CREAT | O_EXCL | OPEN_FLAGS, draft->replaces ? 0600 : 0666);
    } while (draft->descriptor < 0 && errno == EEXIST);
    return draft->descriptor >= 0 && join(draft->hidden, "", 0, name);
}

static bool open_draft(clbi_draft *draft, const char *path)
{
    int descriptor = -1;
    errno = ENOENT;
    if (!*path || !resolve(draft->target, &descriptor, path))
        return false;
    if (descriptor >= 0) {
        draft->descriptor = dup(descriptor);
        return draft->descriptor >= 0;
    }
    struct stat old;
    if (stat(draft->target, &old) != 0)
        return errno == ENOENT && open_hidden(draft);
    if (!S_ISREG(old.st_mode)) {
        draft->descriptor = open(draft->target, O_WRONLY | OPEN_FLAGS);
        return draft->descriptor >= 0;
    }
    /* A rename would get past a read-only file's protection. */
    draft->replaces = true;
    if (access(draft->target, W_OK) != 0 || !open_hidden(draft))
        return false;
    inherit(draft->descriptor, &old);
    return true;
}

clb_status clbi_draft_create(clbi_draft **out, const char *path)
{
    *out = NULL;
    clbi_draft *draft = clbi_alloc(1, sizeof *draft);
    if (!draft)
        return CLB_ERROR_NO_MEMORY;
    draft->descriptor = draft->lock = -1;
    draft->name = clbi_duplicate(path, strlen(path) + 1, 1);
    clb_status status = CLB_ERROR_NO_MEMORY;
    if (draft->name)
        status = open_draft(draft, path) ? CLB_OK : cannot("write", path);
    if (status == CLB_OK)
        *out = draft;
    else
        clbi_draft_release(draft);
    return status;
}

static bool is_still_named(int descriptor, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

/* The lock is a file of its own, since the target may not exist, and is replaced. Its holder
 * deletes it, so whoever waited for it must then start again. */
static bool take_lock(clbi_draft *draft)
{
    const char *base = base_name(draft->target);
    char name[48];
    (void)snprintf(name, sizeof name, ".clb-%016" PRIx64 ".lock",
                   clbi_hash(CLBI_HASH_START, base, strlen(base)));
    if (!join(draft->lock_path, draft->target, (size_t)(base - draft->target), name))
        return false;
    while (draft->lock < 0) {
        const int lock = open(draft->lock_path, O_RDWR | O_CREAT | OPEN_FLAGS | LOCK_FLAGS, 0666);
        if (lock < 0)
            return false;
        const bool is_held = wait_for_lock(lock);
        if (is_held && is_still_named(lock, draft->lock_path))
            draft->lock = lock;
        else if (close(lock) != 0 || !is_held)
            return false;
    }
    return true;
}

clb_status clbi_draft_lock(clbi_draft *draft)
{
    if (!draft->hidden[0])
        return CLB_OK;
    if (!take_lock(draft))
        return cannot("lock", draft->name);
    /* The lock's last holder may have made the file. */
    draft->replaces = access(draft->target, F_OK) == 0;
    return CLB_OK;
}

void clbi_draft_release(clbi_draft *draft)
{
    if (!draft)
        return;
    if (draft->descriptor >= 0)
        (void)close(draft->descriptor);
    if (draft->hidden[0] && !draft->committed)
        (void)unlink(draft->hidden);
    if (draft->lock >= 0) {
        (void)unlink(draft->lock_path);
        (void)close(draft->lock);
    }
    clbi_free(draft->name);
    clbi_free(draft);
}

clb_status clbi_draft_write(clbi_draft *draft, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t put =
            write(draft->descriptor, (const char *)data + done, transfer_size(bytes - done));
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EINTR)
            return cannot("write", draft->name);
    }
    return CLB_OK;
}

const char *clbi_draft_path(const clbi_draft *draft)
{
    return draft->hidden[0] ? draft->hidden : NULL;
}

clb_status clbi_draft_reserve(clbi_draft *draft, uint64_t bytes)
{
    if (!draft->hidden[0])
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED,
                         "cannot write %s out of order: it is not a regular file", draft->name);
    return grow(draft->descriptor, bytes) ? CLB_OK : cannot("write", draft->name);
}

/* Waiting for the disk matters only when a power cut could cost the old file too. */
static clb_status finish(clbi_draft *draft)
{
    if (draft->replaces && !flush(draft->descriptor))
        return cannot("write", draft->name);
    const int descriptor = draft->descriptor;
    draft->descriptor = -1;
    return close(descriptor) == 0 ? CLB_OK : cannot("write", draft->name);
}

static clb_status put_in_place(clbi_draft *draft, bool may_be_undone)
{
    if (!draft->hidden[0])
        return CLB_OK;
    if (may_be_undone && draft->replaces &&
        !(name_beside(draft->backup, draft->target) && add_link(draft->target, draft->backup)))
        draft->backup[0] = '\0';
    draft->committed = move(draft->hidden, draft->target);
    return draft->committed ? CLB_OK : cannot("replace", draft->name);
}

static void settle(clbi_draft *draft, bool undo)
{
    if (undo && draft->committed && draft->backup[0])
        (void)move(draft->backup, draft->target);
    else if (undo && draft->committed && !draft->replaces)
        (void)unlink(draft->target);
    else if (draft->backup[0])
        (void)unlink(draft->backup);
}

clb_status clbi_draft_commit(size_t count, clbi_draft *const *drafts)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++)
            if (drafts[i]->hidden[0] && strcmp(drafts[i]->target, drafts[j]->target) == 0)
                return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s and %s are the same file", drafts[j]->name,
                                 drafts[i]->name);
        CLB_TRY(finish(drafts[i]));
    }
    clb_status status = CLB_OK;
    for (size_t i = 0; i < count && status == CLB_OK; i++)
        status = put_in_place(drafts[i], i + 1 < count);
    for (size_t i = 0; i < count; i++)
        settle(drafts[i], status != CLB_OK);
    return status;
}

clb_status clbi_file_replace(const char *path, const void *data, size_t bytes)
{
    clbi_draft *draft;
    CLB_TRY(clbi_draft_create(&draft, path));
    clb_status status = clbi_draft_write(draft, data, bytes);
    if (status == CLB_OK)
        status = clbi_draft_commit(1, &draft);
    clbi_draft_release(draft);
    return status;
}
