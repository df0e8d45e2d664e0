/* Dtypes as PyTorch and NumPy spell them. */
#include "dtype_name.h"

#include "ops/dtype.h"

#include <string.h>

static const struct {
    const char *spelling;
    clb_dtype dtype;
} aliases[] = {
    {"np.bool_", CLB_BOOL},
    {"np.longlong", CLB_INT64},
    {"np.ulonglong", CLB_UINT64},
};

size_t module_length(const char *text)
{
    static const char *const modules[] = {"torch.", "np.", "numpy."};
    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++)
        if (strncmp(text, modules[i], strlen(modules[i])) == 0)
            return strlen(modules[i]);
    return 0;
}

/* NumPy prints a dtype in the other byte order as >i4, and PyTorch has torch.long for int64. */
static bool is_other_name(const char *word, const clbi_dtype_info *info)
{
    if (word[0] == '<' || word[0] == '>')
        return info->numpy && strcmp(word + 1, info->numpy) == 0;
    return info->c_name && strncmp(word, "torch.", 6) == 0 && strcmp(word + 6, info->c_name) == 0;
}

bool dtype_from_spelling(clb_dtype *dtype, const char *text, size_t length)
{
    char word[24];
    if (length >= sizeof word)
        return false;
    memcpy(word, text, length);
    word[length] = '\0';
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++) {
        if (strcmp(word, aliases[i].spelling) == 0) {
            *dtype = aliases[i].dtype;
            return true;
        }
    }
    for (*dtype = 0; *dtype < (int)CLBI_DTYPE_COUNT; ++*dtype)
        if (is_other_name(word, &clbi_dtypes[*dtype]))
            return true;
    return clb_dtype_from_name(dtype, word + module_length(word)) == CLB_OK;
}
