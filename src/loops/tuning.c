/* Choosing configurations, and the saved choice: a file for each device and driver.
 *
 * The file has a line for each loop, such as "gpu_reduce 2", and then a checksum. That also covers
 * the device, the release and every configuration, so an outdated file reads as a damaged one. */
#include "loops/tuning.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 16 };

const void *clbi_loop_choose_config(int *chosen, int *count, size_t place,
                                    const clbi_target *target)
{
    const clbi_loop *loop = clbi_loops[place];
    const int tuned = target->is_plain ? 0 : target->tuned[place];
    const int wanted = target->configuration ? target->configuration : tuned;
    const void *found = NULL;
    *chosen = *count = 0;
    for (size_t i = 0; i < loop->nconfigs && loop->for_cpu == target->cpu_loops; i++) {
        const void *config = (const char *)loop->configs + i * loop->config_size;
        if (loop->suits && !loop->suits(config, target))
            continue;
        if (*count == 0 || *count == wanted) {
            found = config;
            *chosen = *count;
        }
        ++*count;
    }
    return found;
}

static uint64_t hash_text(uint64_t state, const char *text)
{
    return clbi_hash(state, text, strlen(text) + 1);
}

typedef struct file_name {
    char text[24];
} file_name;

static file_name name_for(const char *identity)
{
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 ".txt",
                   hash_text(CLBI_HASH_START, identity));
    return name;
}

static clb_status print_file(char **out, const uint8_t *tuned, const char *identity)
{
    clbi_text text = {0};
    uint64_t checksum = hash_text(hash_text(CLBI_HASH_START, identity), clb_version());
    for (size_t i = 0; clbi_loops[i]; i++) {
        const clbi_loop *loop = clbi_loops[i];
        clbi_text_printf(&text, "%s %d\n", loop->name, tuned[i] + 1);
        checksum = clbi_hash(checksum, loop->configs, loop->nconfigs * loop->config_size);
        checksum = clbi_hash(checksum, &tuned[i], 1);
    }
    clbi_text_printf(&text, "checksum %016" PRIx64 "\n", checksum);
    return clbi_text_finish(out, &text);
}

/* The file is sound if printing its numbers gives it again. */
static bool read_file(uint8_t *tuned, const char *identity)
{
    clbi_path path;
    char *file = NULL, *expected = NULL;
    size_t bytes;
    if (clbi_folder_path(&path, CLBI_TUNING_FOLDER, name_for(identity).text) != CLB_OK ||
        clbi_path_read(&file, &bytes, &path, MAX_FILE_BYTES) != CLB_OK || !file)
        return false;
    char *at = file;
    for (size_t i = 0; clbi_loops[i]; i++)
        tuned[i] = (uint8_t)(strtoul(at + strcspn(at, " "), &at, 10) - 1);
    const bool is_sound = print_file(&expected, tuned, identity) == CLB_OK &&
                          bytes == strlen(expected) && memcmp(file, expected, bytes) == 0;
    clbi_free(expected);
    clbi_free(file);
    return is_sound;
}

void clbi_tuning_load(clbi_target *target, const char *identity)
{
    clbi_saved_error saved;
    clbi_error_save(&saved);
    if (!read_file(target->tuned, identity))
        memset(target->tuned, 0, sizeof target->tuned);
    clbi_error_restore(&saved);
}

clb_status clbi_tuning_save(const clbi_target *target, const char *identity)
{
    clbi_path path;
    char *file;
    CLB_TRY(clbi_folder_create(CLBI_TUNING_FOLDER));
    CLB_TRY(clbi_folder_path(&path, CLBI_TUNING_FOLDER, name_for(identity).text));
    CLB_TRY(print_file(&file, target->tuned, identity));
    const clb_status status = clbi_file_replace(path.text, file, strlen(file));
    clbi_free(file);
    return status;
}

clb_status clbi_tuning_forget(const char *identity)
{
    return clbi_folder_remove(CLBI_TUNING_FOLDER, name_for(identity).text);
}
