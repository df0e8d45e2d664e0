/* Selectors: their syntax, which devices each term matches and in what order, and the default. */
#include "backend/opencl/selector.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_SELECTOR_BYTES = 1024,
    MAX_INDEX_DIGITS = 2 /* a longer number, such as 4090, is part of a name */
};

static const char saved_file[] = "device";

/* Not tolower, which depends on the locale. */
static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool starts_with(const char *text, const clbi_term *term)
{
    size_t i = 0;
    while (i < term->length && lower(text[i]) == lower(term->text[i]))
        i++;
    return i == term->length;
}

static bool contains(const char *text, const clbi_term *term)
{
    while (*text && !starts_with(text, term))
        text++;
    return *text != '\0';
}

static clbi_term_kind kind_of(const clbi_term *term)
{
    static const char *const keywords[] = {[CLBI_TERM_AUTO] = "auto",
                                           [CLBI_TERM_GPU] = "gpu",
                                           [CLBI_TERM_CPU] = "cpu",
                                           [CLBI_TERM_REFERENCE] = "ref"};
    for (size_t k = 0; k < CLBI_COUNT(keywords); k++)
        if (strlen(keywords[k]) == term->length && starts_with(keywords[k], term))
            return (clbi_term_kind)k;
    if (strspn(term->text, "0123456789:") < term->length)
        return CLBI_TERM_NAME;
    if (memchr(term->text, ':', term->length))
        return CLBI_TERM_PAIR;
    return term->length <= MAX_INDEX_DIGITS ? CLBI_TERM_INDEX : CLBI_TERM_NAME;
}

const char *clbi_term_read(clbi_term *term, const char *cursor)
{
    term->text = cursor + strspn(cursor, " \t");
    term->length = strcspn(term->text, ",");
    const char *end = term->text + term->length;
    while (term->length > 0 && strchr(" \t", term->text[term->length - 1]))
        term->length--;
    term->kind = kind_of(term);
    return *end ? end + 1 : NULL;
}

static bool is_whole_pair(const clbi_term *term)
{
    const size_t first = strspn(term->text, "0123456789");
    const size_t second = strspn(term->text + first + 1, "0123456789");
    return first > 0 && second > 0 && first + 1 + second == term->length;
}

clb_status clbi_selector_check(const char *selector)
{
    if (strlen(selector) > MAX_SELECTOR_BYTES)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "a selector may have at most %d bytes",
                         MAX_SELECTOR_BYTES);
    for (const char *c = selector; *c; c++)
        if ((unsigned char)*c < ' ' && *c != '\t')
            return CLBI_FAIL(CLB_ERROR_SYNTAX, "the selector has a control character at column %d",
                             (int)(c - selector) + 1);
    for (const char *cursor = selector; cursor;) {
        clbi_term term;
        cursor = clbi_term_read(&term, cursor);
        if (term.length == 0)
            return CLBI_FAIL(CLB_ERROR_SYNTAX,
                             "the selector \"%s\" has an empty term: expected auto, gpu, cpu, ref, "
                             "an index, PLATFORM:DEVICE or part of a name",
                             selector);
        if (term.kind == CLBI_TERM_PAIR && !is_whole_pair(&term))
            return CLBI_FAIL(
                CLB_ERROR_SYNTAX,
                "\"%.*s\" is no selector: PLATFORM:DEVICE takes two indices, as in 0:1",
                (int)term.length, term.text);
    }
    return CLB_OK;
}

static bool same_pair(const char *a, const char *b)
{
    char *a_colon;
    char *b_colon;
    return strtoull(a, &a_colon, 10) == strtoull(b, &b_colon, 10) &&
           strtoull(a_colon + 1, NULL, 10) == strtoull(b_colon + 1, NULL, 10);
}

static bool matches(const clbi_term *term, const clbi_device *device, size_t index)
{
    switch (term->kind) {
    case CLBI_TERM_GPU:
        return (device->type & CL_DEVICE_TYPE_GPU) != 0;
    case CLBI_TERM_CPU:
        return (device->type & CL_DEVICE_TYPE_CPU) != 0;
    case CLBI_TERM_INDEX:
        return strtoull(term->text, NULL, 10) == index;
    case CLBI_TERM_PAIR:
        return same_pair(term->text, device->selector);
    case CLBI_TERM_NAME:
        return contains(device->name, term) || contains(device->vendor, term) ||
               contains(device->platform, term) || contains(device->platform_vendor, term);
    default:
        return term->kind == CLBI_TERM_AUTO;
    }
}

enum { DISCRETE_GPU, INTEGRATED_GPU, PROCESSOR, LAST_RESORT };

static int tier(const clbi_device *device)
{
    const clb_device_type type = clbi_device_type(device);
    if (type == CLB_DEVICE_OTHER || clbi_device_is_llvmpipe(device))
        return LAST_RESORT;
    if (type == CLB_DEVICE_CPU)
        return PROCESSOR;
    return device->unified_memory ? INTEGRATED_GPU : DISCRETE_GPU;
}

/* Vendors count compute units differently, so memory is the better guide between discrete GPUs. */
static bool ranks_before(const clbi_device *a, const clbi_device *b)
{
    if (tier(a) != tier(b))
        return tier(a) < tier(b);
    if (tier(a) == DISCRETE_GPU && a->memory_bytes != b->memory_bytes)
        return a->memory_bytes > b->memory_bytes;
    return a < b;
}

/* For a term such as gpu:1 or pocl:0, the device at that place among those that the part before the
 * colon matches, in the list's order; or NULL. */
static const clbi_device *numbered_match(const clbi_term *term, const clb_device_list *list)
{
    size_t number_at = term->length;
    while (number_at > 0 && strchr("0123456789", term->text[number_at - 1]))
        number_at--;
    if (term->kind != CLBI_TERM_NAME || number_at < 2 || number_at == term->length ||
        term->text[number_at - 1] != ':')
        return NULL;
    clbi_term group = {.text = term->text, .length = number_at - 1};
    group.kind = kind_of(&group);
    unsigned long long place = strtoull(term->text + number_at, NULL, 10);
    for (size_t i = 0; i < list->count; i++)
        if (matches(&group, &list->devices[i], i) && place-- == 0)
            return &list->devices[i];
    return NULL;
}

const clbi_device *clbi_term_next_match(const clbi_term *term, const clb_device_list *list,
                                        const clbi_device *previous)
{
    const clbi_device *best = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const clbi_device *device = &list->devices[i];
        if (matches(term, device, i) && (!previous || ranks_before(previous, device)) &&
            (!best || ranks_before(device, best)))
            best = device;
    }
    /* A device's name may itself hold a colon and a number, and then the term is that text. */
    return best || previous ? best : numbered_match(term, list);
}

clb_status clb_selector_save(const char *selector)
{
    if (!selector)
        return clbi_folder_remove(CLBI_CONFIG_FOLDER, saved_file);
    CLB_TRY(clbi_selector_check(selector));
    clbi_path path;
    CLB_TRY(clbi_folder_path(&path, CLBI_CONFIG_FOLDER, saved_file));
    CLB_TRY(clbi_folder_create(CLBI_CONFIG_FOLDER));
    char line[MAX_SELECTOR_BYTES + 1];
    const size_t length = strlen(selector);
    memcpy(line, selector, length + 1);
    line[length] = '\n';
    return clbi_file_replace(path.text, line, length + 1);
}

/* Leaves only the first line that is not blank, as an editor may have saved it. */
static void keep_first_line(char *text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const size_t mark_bytes = sizeof byte_order_mark - 1;
    const char *line = text + (strncmp(text, byte_order_mark, mark_bytes) == 0 ? mark_bytes : 0);
    line += strspn(line, " \t\r\n");
    const size_t length = strcspn(line, "\r\n");
    memmove(text, line, length);
    text[length] = '\0';
}

static clb_status read_saved(char **out)
{
    clbi_saved_error saved;
    clbi_error_save(&saved);
    clbi_path path;
    if (clbi_folder_path(&path, CLBI_CONFIG_FOLDER, saved_file) != CLB_OK) {
        clbi_error_restore(&saved); /* a user without a home has saved nothing */
        return CLB_OK;
    }
    char *line;
    size_t bytes;
    CLB_TRY(clbi_path_read(&line, &bytes, &path, MAX_SELECTOR_BYTES + 2));
    if (!line)
        return CLB_OK;
    const bool is_text = strlen(line) == bytes;
    keep_first_line(line);
    if (is_text && *line)
        *out = line;
    else
        clbi_free(line);
    return is_text ? CLB_OK
                   : CLBI_FAIL(CLB_ERROR_SYNTAX,
                               "%s has zero bytes, as UTF-16 does: save it as UTF-8, or replace it "
                               "with `clb select auto --save`",
                               path.text);
}

clb_status clbi_selector_default(char **out, const char **origin)
{
    *out = NULL;
    const char *variable = getenv("CLB_DEVICE");
    if (!variable || !*variable) {
        *origin = "the saved choice, which `clb select auto --save` replaces";
        return read_saved(out);
    }
    *origin = "CLB_DEVICE";
    *out = clbi_duplicate(variable, strlen(variable) + 1, 1);
    return *out ? CLB_OK : CLB_ERROR_NO_MEMORY;
}

clb_status clb_selector_get_default(char **out)
{
    CLBI_REQUIRE(out);
    const char *origin;
    return clbi_selector_default(out, &origin);
}
