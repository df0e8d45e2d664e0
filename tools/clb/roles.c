/* Keeping a command from using one file in two roles. Files are told apart by what they are, and
 * not by how their paths are spelt. */
#include "roles.h"

#include "message.h"
#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_BYTES = 4096, NAME_BYTES = 256, MAX_LINKS = 40 };

typedef enum role_kind {
    ROLE_PROGRAM, /* the file of -f, or a model */
    ROLE_ARRAY,   /* an operand that is a whole file */
    ROLE_ARCHIVE, /* holds an operand, and maybe much else */
    ROLE_PIPE,    /* an operand that can be read only once */
    ROLE_RESULT,  /* replaces the file after all has been read */
    ROLE_UPDATE,  /* sets keys of a safetensors file after all has been read */
    ROLE_WRITTEN, /* written in place */
    ROLE_STDOUT   /* added to standard output, where one follows another */
} role_kind;

typedef struct role {
    role_kind kind;
    /* For a message: "x" "=" "a.npy", or "-o" " " "b.npy". */
    const char *name;
    const char *joint;
    const char *path;
    /* The file, or if `new_name` is set, the folder in which it will be made under that name. */
    struct stat file;
    char new_name[NAME_BYTES];
} role;

typedef struct role_list {
    size_t count;
    role items[MAX_OPERANDS + MAX_WORDS + 3];
} role_list;

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_open_as(const char *path, int descriptor)
{
    struct stat named;
    struct stat opened;
    return stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 && is_same(&named, &opened);
}

/* False if the path leads nowhere, which opening it will report. A link may point to a file that
 * does not exist yet. `path` is overwritten. */
static bool identify(role *found, char path[PATH_BYTES])
{
    if (stat(path, &found->file) == 0)
        return true;
    for (int links = 0; links < MAX_LINKS; links++) {
        char *slash = strrchr(path, '/');
        char *name = slash ? slash + 1 : path;
        char target[PATH_BYTES];
        const ssize_t length = readlink(path, target, sizeof target - 1);
        if (length < 0) {
            (void)snprintf(found->new_name, sizeof found->new_name, "%.*s", NAME_BYTES - 1, name);
            *name = '\0';
            return stat(slash ? path : ".", &found->file) == 0;
        }
        target[length] = '\0';
        char *start = target[0] == '/' ? path : name;
        if (start - path + length >= PATH_BYTES)
            return false;
        memcpy(start, target, (size_t)length + 1);
    }
    return false;
}

static bool may_share(role_kind earlier, role_kind later)
{
    if (earlier == ROLE_ARRAY || earlier == ROLE_ARCHIVE)
        return later == ROLE_ARRAY || later == ROLE_ARCHIVE ||
               later == (earlier == ROLE_ARRAY ? ROLE_RESULT : ROLE_UPDATE);
    return (earlier == ROLE_PIPE && later == ROLE_RESULT) ||
           (earlier == ROLE_STDOUT && later == ROLE_STDOUT);
}

static const char *consequence(role_kind earlier, role_kind later)
{
    if (later == ROLE_PIPE)
        return "a pipe can be read only once";
    if (earlier == ROLE_PROGRAM)
        return later < ROLE_RESULT ? "a program is no operand" : "the program would be lost";
    return earlier == ROLE_ARCHIVE ? "the whole archive would be lost"
                                   : "one would overwrite the other";
}

/* The program must be added first, and then the operands. `file` is where `added.path` leads. */
static int add_role(role_list *roles, role added, const char *file)
{
    char path[PATH_BYTES];
    (void)snprintf(path, sizeof path, "%.*s", (int)input_path_length(file), file);
    /* A terminal or /dev/null holds nothing that could be lost. */
    if (!identify(&added, path) || S_ISCHR(added.file.st_mode))
        return STATUS_DONE;
    for (const role *other = roles->items; other < roles->items + roles->count; other++)
        if (is_same(&other->file, &added.file) && strcmp(other->new_name, added.new_name) == 0 &&
            !may_share(other->kind, added.kind))
            return FAIL(STATUS_FAILED, "%s%s%s and %s%s%s are the same file: %s", other->name,
                        other->joint, other->path, added.name, added.joint, added.path,
                        consequence(other->kind, added.kind));
    roles->items[roles->count++] = added;
    return STATUS_DONE;
}

static int add_roles(role_list *roles, const job *work, const outputs *out, const char *stats)
{
    static const role_kind kinds[] = {
        [INPUT_FILE] = ROLE_ARRAY, [INPUT_MEMBER] = ROLE_ARCHIVE, [INPUT_PIPE] = ROLE_PIPE};
    if (work->program_path)
        TRY(add_role(roles, (role){ROLE_PROGRAM, "-f", " ", .path = work->program_path},
                     program_file(work->program_path)));
    if (work->model_path)
        TRY(add_role(roles, (role){ROLE_PROGRAM, "the model", " ", .path = work->model_path},
                     work->model_path));
    for (size_t i = 0; i < work->count; i++) {
        const input *in = &work->operands[i].file;
        if (in->kind != INPUT_NONE)
            TRY(add_role(roles,
                         (role){kinds[in->kind], work->operands[i].name, "=", .path = in->location},
                         in->location));
    }
    for (size_t i = 0; i < out->file_count; i++) {
        const char *path = out->files[i].path;
        const bool is_stdout = names_stdout(path);
        const role_kind kind = out->files[i].is_safetensors ? ROLE_UPDATE : ROLE_RESULT;
        TRY(add_role(roles, (role){is_stdout ? ROLE_STDOUT : kind, "-o", " ", .path = path},
                     is_stdout ? "/dev/stdout" : path));
    }
    /* In a pipe, printed results and statistics only follow one another. */
    struct stat info;
    if (out->file_count == 0 && fstat(STDOUT_FILENO, &info) == 0 && S_ISREG(info.st_mode))
        TRY(add_role(roles, (role){ROLE_STDOUT, "standard output", "", .path = ""}, "/dev/stdout"));
    if (!stats)
        return STATUS_DONE;
    const role_kind kind = strcmp(stats, "/dev/stdout") == 0 ? ROLE_STDOUT : ROLE_WRITTEN;
    return add_role(roles, (role){kind, "--stats", " ", .path = stats}, stats);
}

int check_roles(const job *work, const outputs *out, const char *stats_path)
{
    role_list *roles = calloc(1, sizeof *roles);
    const int status =
        roles ? add_roles(roles, work, out, stats_path) : FAIL(STATUS_FAILED, "out of memory");
    free(roles);
    return status;
}
