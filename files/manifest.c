/* Reading the metadata of a model's file. Nothing in it is trusted. */
#include "manifest.h"

#include "archive.h"
#include <clbroadcast/expr.h>

#include <stdlib.h>
#include <string.h>

#ifdef CLB_HAVE_JANSSON
#include <jansson.h>

#define VERSION_KEY "clbroadcast.version"
#define PROGRAM_KEY "clbroadcast.program"
#define SIGNATURE_KEY "clbroadcast.signature"
#define VERSION "1"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

enum { MAX_VALUES = 4096 }; /* the library's limit for parameters, and for results */

#define INVALID(path, format, ...)                                                                 \
    FAIL(CLB_ERROR_IO, "%s is not a valid model: " format, path, __VA_ARGS__)

static bool is_made_of(const char *text, const char *characters)
{
    return text && *text && !text[strspn(text, characters)];
}

static clb_status check_version(const char *version, const char *path)
{
    if (!version)
        return FAIL(CLB_ERROR_IO,
                    "%s holds tensors but no program, so it is not a model that can run; write "
                    "one with clb.export(module, args, path) in Python",
                    path);
    if (!is_made_of(version, DIGITS) || *version == '0')
        return INVALID(path, "its version is '%.40s'", version);
    if (strcmp(version, VERSION) != 0)
        return FAIL(CLB_ERROR_UNSUPPORTED,
                    "%s is a model in version %.40s of the format, and clbroadcast %s reads only "
                    "version " VERSION "; upgrade clbroadcast",
                    path, version, clb_version());
    return CLB_OK;
}

static bool read_shape(clbi_model_value *value, const json_t *shape)
{
    if (!json_is_array(shape) || json_array_size(shape) > SAFETENSORS_MAX_RANK)
        return false;
    value->info.ndim = json_array_size(shape);
    value->info.shape = value->shape;
    value->info.size_names = value->size_names;
    for (size_t i = 0; i < value->info.ndim; i++) {
        const json_t *size = json_array_get(shape, i);
        value->size_names[i] = json_string_value(size);
        value->shape[i] = json_is_integer(size) ? json_integer_value(size) : -1;
        if (value->shape[i] < 0 &&
            !is_made_of(value->size_names[i], NAME_CHARACTERS " +-*/%()[],."))
            return false;
    }
    return true;
}

/* Returns what is wrong, or NULL. A stored tensor's name is its key, which may be any string. */
static const char *read_value(clbi_model_value *value, json_t *fields, const char *list)
{
    const bool is_stored = strcmp(list, "tensors") == 0;
    const bool is_input = strcmp(list, "inputs") == 0;
    clb_model_value *info = &value->info;
    const char *dtype = NULL;
    json_t *shape = NULL;
    int is_number = 0;
    int is_written = 0;
    if (json_unpack(fields, "{s:s, s:s, s:o, s?b, s?b}", "name", &info->name, "dtype", &dtype,
                    "shape", &shape, "number", &is_number, "written", &is_written) != 0)
        return "lacks a name, a dtype or a shape, or has a field of the wrong type";
    info->is_number = is_number;
    info->is_written = is_written;
    if (!is_stored && (!is_made_of(info->name, NAME_CHARACTERS) || strchr(DIGITS, *info->name)))
        return "has a name that is no identifier";
    if (clb_dtype_from_name(&info->dtype, dtype) != CLB_OK)
        return "has an unknown dtype";
    if (!read_shape(value, shape))
        return "has a shape that is not a list of at most 32 sizes";
    if (is_number && (!is_input || is_written || info->ndim > 0 || info->dtype != CLB_INT64))
        return "cannot be a number";
    return is_written && !is_input && !is_stored ? "cannot be written" : NULL;
}

/* A name that came twice could have one tensor loaded thousands of times. */
static clb_status read_values(clbi_model_values *values, const json_t *fields, const char *list,
                              const char *path)
{
    const json_t *items = json_object_get(fields, list);
    if (!json_is_array(items))
        return INVALID(path, "its signature has no list of %s", list);
    if (json_array_size(items) > MAX_VALUES)
        return FAIL(CLB_ERROR_LIMIT, "%s has %zu %s: the limit is %d", path, json_array_size(items),
                    list, MAX_VALUES);
    values->count = json_array_size(items);
    values->items = calloc(values->count + 1, sizeof *values->items);
    json_t *seen = json_object();
    clb_status status = values->items && seen ? CLB_OK : OUT_OF_MEMORY(path);
    for (size_t i = 0; i < values->count && status == CLB_OK; i++) {
        clbi_model_value *value = &values->items[i];
        const char *fault = read_value(value, json_array_get(items, i), list);
        if (!fault && json_object_get(seen, value->info.name))
            fault = "has the name of an earlier one";
        if (fault)
            status = INVALID(path, "item %zu of its %s %s", i, list, fault);
        else if (json_object_set_new(seen, value->info.name, json_true()) != 0)
            status = OUT_OF_MEMORY(path);
    }
    json_decref(seen);
    return status;
}

static clb_status read_signature(clbi_manifest *manifest, const char *path)
{
    json_error_t error;
    manifest->fields = json_loads(manifest->signature, JSON_REJECT_DUPLICATES, &error);
    if (!manifest->fields)
        return INVALID(path, "at byte %d of its signature: %s", error.position, error.text);
    CLB_TRY(read_values(&manifest->inputs, manifest->fields, "inputs", path));
    CLB_TRY(read_values(&manifest->outputs, manifest->fields, "outputs", path));
    return read_values(&manifest->tensors, manifest->fields, "tensors", path);
}

static clb_status read_program(clbi_manifest *manifest, const char *path)
{
    const clb_status status = clb_expr_parse(&manifest->expr, manifest->program);
    if (status != CLB_OK)
        return FAIL(status, "the program of %s cannot be read: %.*s", path,
                    (int)strcspn(clb_last_error(), "\n"), clb_last_error());
    const size_t count = clb_expr_parameter_count(manifest->expr);
    if (count != manifest->inputs.count + manifest->tensors.count)
        return INVALID(path, "its program has %zu parameters, for %zu inputs and %zu tensors",
                       count, manifest->inputs.count, manifest->tensors.count);
    return CLB_OK;
}

static clb_status read_metadata(clbi_manifest *manifest, const char *path)
{
    const json_t *metadata = manifest->metadata;
    CLB_TRY(check_version(json_string_value(json_object_get(metadata, VERSION_KEY)), path));
    manifest->program = json_string_value(json_object_get(metadata, PROGRAM_KEY));
    manifest->signature = json_string_value(json_object_get(metadata, SIGNATURE_KEY));
    if (!manifest->program || !manifest->signature)
        return INVALID(path, "it has no %s", manifest->program ? SIGNATURE_KEY : PROGRAM_KEY);
    CLB_TRY(read_signature(manifest, path));
    return read_program(manifest, path);
}

clb_status clbi_manifest_read(clbi_manifest *manifest, const clb_archive *archive)
{
    manifest->metadata = json_incref(clbi_safetensors_metadata(archive));
    return read_metadata(manifest, archive->path);
}

clb_status clbi_manifest_make(clbi_manifest *manifest, const char *path, const char *program,
                              const char *signature)
{
    json_error_t error;
    manifest->metadata = json_pack_ex(&error, 0, "{s:s, s:s, s:s}", VERSION_KEY, VERSION,
                                      SIGNATURE_KEY, signature, PROGRAM_KEY, program);
    if (!manifest->metadata)
        return FAIL(CLB_ERROR_ARGUMENT, "cannot write %s: %s", path, error.text);
    return read_metadata(manifest, path);
}

void clbi_manifest_clear(clbi_manifest *manifest)
{
    clb_expr_release(manifest->expr);
    free(manifest->inputs.items);
    free(manifest->outputs.items);
    free(manifest->tensors.items);
    json_decref(manifest->fields);
    json_decref(manifest->metadata);
}

#else

static clb_status refuse(const char *path)
{
    return FAIL(CLB_ERROR_UNSUPPORTED,
                "cannot use %s: clbroadcast was built without Jansson; install it and build again",
                path);
}

clb_status clbi_manifest_read(clbi_manifest *manifest, const clb_archive *archive)
{
    (void)manifest;
    return refuse(archive->path);
}

clb_status clbi_manifest_make(clbi_manifest *manifest, const char *path, const char *program,
                              const char *signature)
{
    (void)manifest, (void)program, (void)signature;
    return refuse(path);
}

void clbi_manifest_clear(clbi_manifest *manifest)
{
    (void)manifest;
}

#endif
