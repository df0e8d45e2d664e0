/* Finding sections, and pasting them under their dtype's macros. */
#include "codegen/sections.h"

#include "base/memory.h"
#include "codegen/embedded.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define MARKER "\n//! "

/* A piece of an embedded file, or of any other text that outlives the call. */
typedef struct span {
    const char *start;
    const char *end;
} span;

/* A section under one set of macros. Unless it is a cast, `target` is `dtype`. */
typedef struct function {
    span body;
    clb_dtype dtype;
    clb_dtype target;
} function;

typedef struct function_list {
    function *items; /* each after those that it calls */
    size_t count;
    size_t capacity;
} function_list;

const char *clbi_opencl_unsigned_type(clb_dtype dtype)
{
    static const char *const by_size[] = {
        [1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
    return by_size[clb_dtype_size(dtype)];
}

static const char *signed_type(clb_dtype dtype)
{
    return clbi_opencl_unsigned_type(dtype) + 1;
}

/* What a marker may say in place of the dtype's name. */
static const char *group_of(clb_dtype dtype)
{
    if (clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT)
        return clbi_dtype_is_half(dtype) ? "half" : "float";
    return dtype == CLB_BOOL ? "bool" : clbi_dtype_is_signed_integer(dtype) ? "signed" : "unsigned";
}

const char *clbi_opencl_type(clb_dtype dtype)
{
    if (clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT && !clbi_dtype_is_half(dtype))
        return dtype == CLB_FLOAT64 ? "double" : "float";
    return clbi_dtype_is_signed_integer(dtype) ? signed_type(dtype)
                                               : clbi_opencl_unsigned_type(dtype);
}

static span span_of(const char *text)
{
    return (span){text, text + strlen(text)};
}

static size_t length_of(span text)
{
    return (size_t)(text.end - text.start);
}

static bool spells(span word, const char *text)
{
    return length_of(word) == strlen(text) && memcmp(word.start, text, length_of(word)) == 0;
}

/* The word at *cursor, which moves on to the next. It is empty at the end of a line. */
static span take_word(const char **cursor)
{
    const span word = {*cursor, *cursor + strcspn(*cursor, " :,()\n")};
    *cursor = word.end + strspn(word.end, " :,(");
    return word;
}

/* Whether the list at *cursor, which ends at `->` or with the line, covers the dtype. */
static bool take_dtypes(const char **cursor, clb_dtype dtype)
{
    bool covered = false;
    for (span word = take_word(cursor); length_of(word) && !spells(word, "->");
         word = take_word(cursor))
        covered = covered || spells(word, "any") || spells(word, clb_dtype_name(dtype)) ||
                  spells(word, group_of(dtype)) ||
                  (spells(word, "integer") && clbi_dtype_kind(dtype) == CLBI_KIND_INTEGER);
    return covered;
}

static bool find_in_file(function *wanted, span name, const char *text)
{
    for (const char *at = strstr(text, MARKER); at; at = strstr(at, MARKER)) {
        at += strlen(MARKER);
        if (strncmp(at, name.start, length_of(name)) != 0 ||
            length_of(take_word(&at)) != length_of(name) || !take_dtypes(&at, wanted->dtype) ||
            (spells(name, "cast") && !take_dtypes(&at, wanted->target)))
            continue;
        const char *next = strstr(at, MARKER);
        wanted->body = next ? (span){at, next} : span_of(at);
        return true;
    }
    return false;
}

/* Fills in the body of `wanted`. */
static clb_status find_section(function *wanted, span name)
{
    for (size_t i = 0; i < clbi_embedded_count; i++)
        if (find_in_file(wanted, name, clbi_embedded_files[i].text))
            return CLB_OK;
    return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "there is no OpenCL body for %.*s on %s",
                     (int)length_of(name), name.start, clb_dtype_name(wanted->dtype));
}

static bool find_dtype(clb_dtype *dtype, span name)
{
    for (*dtype = 0; (int)*dtype < CLBI_REAL_DTYPE_COUNT; ++*dtype)
        if (spells(name, clb_dtype_name(*dtype)))
            return true;
    return false;
}

/* An argument of CAST in the body of `caller`. */
static clb_dtype take_cast_dtype(const char **cursor, const function *caller)
{
    const span word = take_word(cursor);
    clb_dtype dtype;
    if (find_dtype(&dtype, word))
        return dtype;
    return spells(word, "TARGET") ? caller->target : caller->dtype;
}

/* Lists a function after all that it calls. OpenCL C has no recursion, so the only way back to
 * `caller` is the line that defines it. */
static clb_status require(function_list *list, span name, function wanted, const function *caller)
{
    CLB_TRY(find_section(&wanted, name));
    if (caller && memcmp(caller, &wanted, sizeof wanted) == 0)
        return CLB_OK;
    for (size_t i = 0; i < list->count; i++)
        if (memcmp(&list->items[i], &wanted, sizeof wanted) == 0)
            return CLB_OK;

    for (const char *at = wanted.body.start; at < wanted.body.end; at++) {
        function callee = {.dtype = wanted.dtype, .target = wanted.dtype};
        if (strncmp(at, "OP(", 3) == 0) {
            take_word(&at);
            CLB_TRY(require(list, take_word(&at), callee, &wanted));
        } else if (strncmp(at, "CAST(", 5) == 0) {
            take_word(&at);
            callee.dtype = take_cast_dtype(&at, &wanted);
            callee.target = take_cast_dtype(&at, &wanted);
            CLB_TRY(require(list, span_of("cast"), callee, &wanted));
        }
    }
    CLB_TRY(CLBI_RESERVE(list->items, list->capacity, list->count + 1));
    list->items[list->count++] = wanted;
    return CLB_OK;
}

typedef struct literal {
    char text[48];
} literal;

/* An infinity, or the end of an integer's range, as an element. A float gives its bits. */
static literal spell_extreme(clb_dtype dtype, double infinity)
{
    const bool is_float = clbi_dtype_kind(dtype) == CLBI_KIND_FLOAT;
    literal l;
    (void)snprintf(l.text, sizeof l.text, "((%s)0x%" PRIx64 "UL)",
                   is_float ? signed_type(dtype) : clbi_opencl_type(dtype),
                   clbi_number_to_bits(clb_operand_float(infinity), dtype));
    return l;
}

/* Appends a run of functions that share their dtypes, with their macros defined around them. */
static void append_run(clbi_text *source, const function *run, size_t count)
{
    const bool is_cast = run->target != run->dtype;
    const bool to_integer = is_cast && clbi_dtype_kind(run->target) == CLBI_KIND_INTEGER;
    const bool is_float = clbi_dtype_kind(run->dtype) == CLBI_KIND_FLOAT;
    const literal infinity = spell_extreme(run->dtype, INFINITY);
    const literal lowest = spell_extreme(run->target, -INFINITY);
    const literal highest = spell_extreme(run->target, INFINITY);
    const char *name = clb_dtype_name(run->dtype);
    const char *const widths[] = {[1] = "8", [2] = "16", [4] = "32", [8] = "64"};
    const struct {
        const char *name, *parameters, *prefix, *value; /* left out if it has no value */
    } macros[] = {
        {"OP", "(name)", "name##_", name},
        {"DTYPE", "", "", name},
        {"ELEMENT", "", "", clbi_opencl_type(run->dtype)},
        {"BITS", "", "", widths[clb_dtype_size(run->dtype)]},
        {"SIGNED", "", "", signed_type(run->dtype)},
        {"UNSIGNED", "", "", clbi_opencl_unsigned_type(run->dtype)},
        {"INFINITY_BITS", "", "", is_float ? infinity.text : NULL},
        {"REAL", "(literal)", "literal", run->dtype == CLB_FLOAT64 ? "" : "##f"},
        {"TARGET", "", "", is_cast ? clb_dtype_name(run->target) : NULL},
        {"TARGET_ELEMENT", "", "", is_cast ? clbi_opencl_type(run->target) : NULL},
        {"TARGET_LOWEST", "", "", to_integer ? lowest.text : NULL},
        {"TARGET_HIGHEST", "", "", to_integer ? highest.text : NULL},
    };

    clbi_text_add(source, "\n");
    for (size_t i = 0; i < CLBI_COUNT(macros); i++)
        if (macros[i].value)
            clbi_text_printf(source, "#define %s%s %s%s\n", macros[i].name, macros[i].parameters,
                             macros[i].prefix, macros[i].value);
    for (size_t i = 0; i < count; i++)
        clbi_text_append(source, run[i].body.start, length_of(run[i].body));
    for (size_t i = 0; i < CLBI_COUNT(macros); i++)
        if (macros[i].value)
            clbi_text_printf(source, "#undef %s\n", macros[i].name);
}

static clb_status append_functions(clbi_text *source, const function_list *list)
{
    function begin = {0}, end = {0};
    CLB_TRY(find_section(&begin, span_of("begin")));
    CLB_TRY(find_section(&end, span_of("end")));

    clbi_text_append(source, begin.body.start, length_of(begin.body));
    for (size_t first = 0, last = 0; first < list->count; first = last) {
        const function *run = &list->items[first];
        while (last < list->count && list->items[last].dtype == run->dtype &&
               list->items[last].target == run->target)
            last++;
        append_run(source, run, last - first);
    }
    clbi_text_append(source, end.body.start, length_of(end.body));
    return CLB_OK;
}

/* Takes a dtype's name, and the underscore before it, off the end of a name. */
static bool take_last_dtype(clb_dtype *dtype, span *name)
{
    const char *last = name->end;
    while (last > name->start && last[-1] != '_')
        last--;
    if (last == name->start || !find_dtype(dtype, (span){last, name->end}))
        return false;
    name->end = last - 1;
    return true;
}

static clb_status require_calls(function_list *list, const char *code, clb_dtype dtype)
{
    for (const char *bracket = strchr(code, '('); bracket; bracket = strchr(bracket + 1, '(')) {
        span name = {bracket, bracket};
        while (name.start > code &&
               (isalnum((unsigned char)name.start[-1]) || name.start[-1] == '_'))
            name.start--;
        function wanted = {0};
        if (!take_last_dtype(&wanted.target, &name))
            continue;
        wanted.dtype = wanted.target;
        if (strncmp(name.start, "cast_", 5) == 0)
            (void)take_last_dtype(&wanted.dtype, &name);
        if (wanted.dtype == dtype)
            CLB_TRY(require(list, name, wanted, NULL));
    }
    return CLB_OK;
}

clb_status clbi_sections_append(clbi_text *source, const char *code)
{
    function_list list = {0};
    clb_status status = CLB_OK;
    /* One dtype at a time, so that its macros are defined as seldom as they can be. */
    for (int dtype = CLBI_REAL_DTYPE_COUNT - 1; dtype >= 0 && status == CLB_OK; dtype--)
        status = require_calls(&list, code, (clb_dtype)dtype);
    if (status == CLB_OK)
        status = append_functions(source, &list);
    clbi_free(list.items);
    return status;
}
