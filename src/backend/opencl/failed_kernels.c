/* Keeping the kernels that a driver fails to build. */
#include "backend/opencl/failed_kernels.h"

#include "base/folder.h"
#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool find_path(clbi_path *path, const char *source, const char *ending)
{
    const char *folder = getenv("CLB_FAILED_KERNELS");
    return folder && *folder &&
           snprintf(path->text, sizeof path->text, "%s/%016" PRIx64 ".%s", folder,
                    clbi_hash(CLBI_HASH_START, source, strlen(source)),
                    ending) < (int)sizeof path->text;
}

static FILE *create(const char *source, const char *ending)
{
    clbi_path path;
    return find_path(&path, source, ending) ? fopen(path.text, "wb") : NULL;
}

void clbi_failed_kernel_save(const char *source)
{
    FILE *file = create(source, "cl");
    if (!file)
        return;
    (void)fwrite(source, 1, strlen(source), file);
    (void)fclose(file);
}

void clbi_failed_kernel_remove(const char *source)
{
    clbi_path path;
    if (find_path(&path, source, "cl"))
        (void)remove(path.text);
}

void clbi_failed_kernel_add_log(const char *source, const char *options, const char *log)
{
    FILE *file = create(source, "log");
    if (!file)
        return;
    (void)fprintf(file, "Options: %s\n%s", options, log);
    (void)fclose(file);
}
