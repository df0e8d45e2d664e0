/* Dtypes as PyTorch and NumPy spell them. */
#include "dtype_name.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *spelling;
    clb_dtype dtype;
} aliases[] = {
    {"torch.short", CLB_INT16},  {"torch.int", CLB_INT32},     {"torch.long", CLB_INT64},
    {"torch.half", CLB_FLOAT16}, {"torch.float", CLB_FLOAT32}, {"torch.double", CLB_FLOAT64},
    {"np.bool_", CLB_BOOL},      {"np.longlong", CLB_INT64},   {"np.ulonglong", CLB_UINT64},
};

size_t module_length(const char *text)
{
    static const char *const modules[] = {"torch.", "np.", "numpy."};
    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++)
        if (strncmp(text, modules[i], strlen(modules[i])) == 0)
            return strlen(modules[i]);
    return 0;
}

/* NumPy prints a dtype in the other byte order as >i4. */
static bool from_descriptor(clb_dtype *dtype, const char *word)
{
    if (strlen(word) != 3 || !strchr("<>", word[0]) || !strchr("iuf", word[1]))
        return false;
    const char *kind = word[1] == 'f' ? "float" : word[1] == 'i' ? "int" : "uint";
    char name[24];
    (void)snprintf(name, sizeof name, "%s%d", kind, 8 * (word[2] - '0'));
    return clb_dtype_from_name(dtype, name) == CLB_OK;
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
    return from_descriptor(dtype, word) ||
           clb_dtype_from_name(dtype, word + module_length(word)) == CLB_OK;
}
