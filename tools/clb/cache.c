/* clb cache: the disk cache of compiled kernels. */
#include "commands.h"
#include "message.h"
#include "options.h"

#include <clbroadcast/context.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static clb_status show_cache(void)
{
    clb_cache_info info = {.struct_size = sizeof info};
    char *path;
    CLB_TRY(clb_cache_get_info(&info));
    CLB_TRY(clb_cache_get_path(&path));
    printf("folder:  %s\nentries: %" PRIu64 "\nsize:    %s of at most %s\n", path, info.entries,
           format_size(info.bytes).text, format_size(info.max_bytes).text);
    clb_text_release(path);
    return CLB_OK;
}

static clb_status clear_cache(void)
{
    clb_cache_info info = {.struct_size = sizeof info};
    CLB_TRY(clb_cache_get_info(&info));
    CLB_TRY(clb_cache_clear());
    printf("removed %" PRIu64 " %s, %s\n", info.entries, info.entries == 1 ? "entry" : "entries",
           format_size(info.bytes).text);
    return CLB_OK;
}

int cache_command(int argc, char **argv)
{
    const command_spec spec = {
        "info|clear",
        "Describes or empties the disk cache of compiled kernels, which is under\n"
        "$XDG_CACHE_HOME/clbroadcast. Clearing it is always safe.\n",
        "  clb cache info\n"
        "  clb cache clear\n",
        .min_words = 1,
        .max_words = 1,
    };
    int status;
    word_list words;
    if (!parse_command_line(&status, &words, &spec, argc, argv))
        return status;
    if (strcmp(words.items[0], "info") == 0)
        return checked(show_cache());
    if (strcmp(words.items[0], "clear") == 0)
        return checked(clear_cache());
    return FAIL(STATUS_USAGE, "write 'clb cache info' or 'clb cache clear', not '%s'",
                words.items[0]);
}
