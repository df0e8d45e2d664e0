/* Any bytes are refused as a model's index, or load only tensors from the index's folder. The shard
 * `a` in that folder holds the key "in", and `b` beside the folder holds "out". */
#include "fuzz.h"
#include <clbroadcast/files.h>

#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/clb-fuzz-XXXXXX";
static const char *const made[] = {"model/index.json", "model/a", "model/up", "model", "b", ""};
enum { INDEX, INSIDE, LINK, MODEL, OUTSIDE, MADE_COUNT = sizeof made / sizeof *made };
static char paths[MADE_COUNT][64];

static void remove_model(void)
{
    for (size_t i = 0; i < MADE_COUNT; i++)
        (void)remove(paths[i]);
}

static void make_model(void)
{
    EXPECT(mkdtemp(folder) && atexit(remove_model) == 0);
    for (size_t i = 0; i < MADE_COUNT; i++)
        snprintf(paths[i], sizeof *paths, "%s/%s", folder, made[i]);
    EXPECT(mkdir(paths[MODEL], 0700) == 0 && symlink("..", paths[LINK]) == 0);
    CLB_AUTO(clb_tensor) *t = NULL;
    EXPECT(clb_tensor_from_host(&t, small_context(), CLB_UINT8, CLB_DIMS(1), "7", 1) == CLB_OK);
    EXPECT(clb_safetensors_save(paths[INSIDE], CLB_NAMES("in"), &t) == CLB_OK);
    EXPECT(clb_safetensors_save(paths[OUTSIDE], CLB_NAMES("out"), &t) == CLB_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!paths[INDEX][0])
        make_model();
    FILE *file = fopen(paths[INDEX], "wb");
    /* The spaces keep it from being taken for another kind of archive. */
    EXPECT(file && fputs("        ", file) >= 0 && fwrite(data, 1, size, file) == size);
    EXPECT(fclose(file) == 0);
    CLB_AUTO(clb_archive) *archive = NULL;
    if (clb_archive_open(&archive, paths[INDEX]) != CLB_OK)
        EXPECT(!archive && strstr(clb_last_error(), paths[INDEX]));
    for (size_t i = 0; i < clb_archive_count(archive); i++) {
        const char *key = clb_archive_key(archive, i);
        clb_archive_info info = {.struct_size = sizeof info};
        CLB_AUTO(clb_tensor) *t = NULL;
        const clb_status status = clb_archive_get_info(&info, archive, key);
        EXPECT(clb_archive_load(&t, small_context(), archive, key) == status);
        EXPECT(status != CLB_OK || (strcmp(key, "in") == 0 && info.shape[0] == 1));
    }
    EXPECT(live_tensors() == 0);
    return 0;
}
