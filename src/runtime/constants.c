/* The list of executables that keep their constants. */
#include "runtime/constants.h"

#include "base/list.h"

enum {
    MAX_BYTES = 16 << 20,  /* for one program */
    PARTS_OF_MEMORY = 64,  /* of which one program may keep one */
    LIMITS_IN_CONTEXT = 4, /* all programs together may keep so many times what one may */
};

uint64_t clbi_constants_limit(const clbi_backend *backend)
{
    const uint64_t cap = backend->max_memory_bytes;
    const uint64_t most = (cap > 0 ? cap : backend->device.memory_bytes) / PARTS_OF_MEMORY;
    return most < MAX_BYTES ? most : MAX_BYTES;
}

void clbi_constants_keep(clbi_executable **keepers, clbi_executable *executable,
                         clbi_backend *backend)
{
    executable->kept_bytes = 0;
    for (size_t i = 0; i < executable->program.nslots; i++) {
        const clbi_buffer *buffer = executable->slots[i].buffer;
        if (executable->program.slots[i].is_kept)
            executable->kept_bytes += buffer->bytes + buffer->spare_bytes;
    }
    const uint64_t most = LIMITS_IN_CONTEXT * clbi_constants_limit(backend);
    while (*keepers && clbi_constants_bytes(*keepers) + executable->kept_bytes > most) {
        clbi_executable *oldest = *keepers;
        for (clbi_executable *other = oldest; other; other = other->next)
            oldest = other->entry.last_use < oldest->entry.last_use ? other : oldest;
        clbi_constants_drop(oldest, backend);
    }
    CLBI_LIST_PUSH(*keepers, executable);
}

void clbi_constants_drop(clbi_executable *executable, clbi_backend *backend)
{
    if (!clbi_keeps_constants(executable))
        return;
    for (size_t i = 0; i < executable->program.nslots; i++) {
        if (!executable->program.slots[i].is_kept)
            continue;
        backend->calls->release(backend, executable->slots[i].buffer);
        executable->slots[i].buffer = NULL;
    }
    CLBI_LIST_REMOVE(executable);
    executable->link = NULL;
}

bool clbi_constants_drop_all(clbi_executable **keepers, clbi_backend *backend)
{
    const bool had_any = *keepers != NULL;
    for (clbi_executable *keeper = *keepers, *next; keeper; keeper = next) {
        next = keeper->next;
        clbi_constants_drop(keeper, backend);
    }
    return had_any;
}

uint64_t clbi_constants_bytes(const clbi_executable *keepers)
{
    uint64_t bytes = 0;
    for (; keepers; keepers = keepers->next)
        bytes += keepers->kept_bytes;
    return bytes;
}
