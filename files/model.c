/* Models: loading, running and saving a program together with its tensors. */
#include "archive.h"
#include "manifest.h"
#include <clbroadcast/expr.h>
#include <clbroadcast/tensor.h>

#include <stdlib.h>
#include <string.h>

struct clb_model {
    clbi_manifest manifest;
    clb_context *ctx;
    clb_tensor **tensors; /* in the manifest's order */
};

static bool is_as_described(const clb_tensor *t, const clb_model_value *info)
{
    bool fits = clb_tensor_dtype(t) == info->dtype && clb_tensor_ndim(t) == info->ndim;
    for (size_t i = 0; i < info->ndim && fits; i++)
        fits = info->shape[i] < 0 || info->shape[i] == clb_tensor_shape(t)[i];
    return fits;
}

static clb_status check_stored(const clb_tensor *t, const clb_model_value *info, const char *path)
{
    if (t && is_as_described(t, info))
        return CLB_OK;
    return FAIL(CLB_ERROR_IO, "%s is not a valid model: its tensor '%.200s' %s", path, info->name,
                t ? "has another dtype or shape than its signature gives" : "is missing");
}

static clb_status load(clb_model *model, clb_archive *archive)
{
    CLB_TRY(clbi_manifest_read(&model->manifest, archive));
    const clbi_model_values *stored = &model->manifest.tensors;
    model->tensors = calloc(stored->count + 1, sizeof(clb_tensor *));
    if (!model->tensors)
        return OUT_OF_MEMORY(archive->path);
    for (size_t i = 0; i < stored->count; i++) {
        const clb_model_value *info = &stored->items[i].info;
        if (clbi_archive_find_key(archive, info->name) < archive->count)
            CLB_TRY(clb_archive_load(&model->tensors[i], model->ctx, archive, info->name));
        CLB_TRY(check_stored(model->tensors[i], info, archive->path));
    }
    return CLB_OK;
}

clb_status clb_model_load(clb_model **out, clb_context *ctx, const char *path)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(ctx);
    REQUIRE(path);
    clb_model *model = calloc(1, sizeof *model);
    if (!model)
        return OUT_OF_MEMORY(path);
    model->ctx = clb_context_retain(ctx);
    clb_archive *archive;
    clb_status status = clbi_safetensors_open(&archive, path);
    if (status == CLB_OK)
        status = load(model, archive);
    clb_archive_release(archive);
    if (status == CLB_OK)
        *out = model;
    else
        clb_model_release(model);
    return status;
}

void clb_model_release(clb_model *model)
{
    if (!model)
        return;
    for (size_t i = 0; model->tensors && i < model->manifest.tensors.count; i++)
        clb_tensor_release(model->tensors[i]);
    free(model->tensors);
    clbi_manifest_clear(&model->manifest);
    clb_context_release(model->ctx);
    free(model);
}

static clb_status check_count(size_t given, const clbi_model_values *values, const char *noun)
{
    if (given == values->count)
        return CLB_OK;
    char names[400] = "";
    size_t used = 0;
    for (size_t i = 0; i < values->count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : ": ",
                                 values->items[i].info.name);
    return FAIL(CLB_ERROR_ARGUMENT, "the call has %zu %s%s, but the model has %zu%s%s", given, noun,
                given == 1 ? "" : "s", values->count, names, used < sizeof names ? "" : "...");
}

/* The program checks the dtype and the shape. It may write only what the signature owns up to. */
static clb_status bind_input(clb_operand *out, clb_operand given, const clb_model_value *info,
                             const clb_context *ctx)
{
    *out = given;
    if (info->is_number && given.kind != CLB_OPERAND_INT && given.kind != CLB_OPERAND_UINT)
        return FAIL(CLB_ERROR_DTYPE, "%s must be a plain integer", info->name);
    if (info->is_number)
        return CLB_OK;
    if (!clb_operand_is_tensor(given) || !given.as.tensor)
        return FAIL(CLB_ERROR_ARGUMENT, "%s must be a tensor", info->name);
    if (clb_tensor_context(given.as.tensor) != ctx)
        return FAIL(CLB_ERROR_ARGUMENT, "%s belongs to another context than the model", info->name);
    if (info->is_written && given.kind != CLB_OPERAND_INOUT)
        return FAIL(CLB_ERROR_ARGUMENT, "the model writes to %s: pass it as CLB_INOUT(%s)",
                    info->name, info->name);
    out->kind = info->is_written ? CLB_OPERAND_INOUT : CLB_OPERAND_TENSOR;
    return CLB_OK;
}

/* The caller has not seen the program, so a place in it would tell them nothing. */
static clb_status without_place(clb_status status)
{
    const char *message = clb_last_error();
    const char *cause = strstr(message, ": ");
    if (!cause || (strncmp(message, "line ", 5) != 0 && strncmp(message, "column ", 7) != 0))
        return status;
    return FAIL(status, "%.*s", (int)strcspn(cause + 2, "\n"), cause + 2);
}

static clb_status evaluate(clb_tensor **outs, clb_model *model, const clb_operand *args,
                           clb_operand *operands)
{
    const clbi_manifest *manifest = &model->manifest;
    size_t count = 0;
    for (size_t i = 0; i < manifest->inputs.count; i++)
        CLB_TRY(
            bind_input(&operands[count++], args[i], &manifest->inputs.items[i].info, model->ctx));
    for (size_t i = 0; i < manifest->tensors.count; i++)
        operands[count++] = manifest->tensors.items[i].info.is_written
                                ? clb_operand_inout(model->tensors[i])
                                : clb_operand_tensor(model->tensors[i]);
    const clb_status status =
        clb_expr_eval(manifest->outputs.count, outs, manifest->expr, count, operands);
    if (status != CLB_OK)
        return without_place(status);
    /* A caller may size its memory by the signature. */
    for (size_t i = 0; i < manifest->outputs.count; i++)
        if (!is_as_described(outs[i], &manifest->outputs.items[i].info))
            return FAIL(CLB_ERROR_SHAPE,
                        "the output %s has another dtype or shape than the model's signature gives",
                        manifest->outputs.items[i].info.name);
    return CLB_OK;
}

clb_status clb_model_run(size_t nouts, clb_tensor **outs, clb_model *model, size_t nargs,
                         const clb_operand *args)
{
    if (nouts > 0)
        REQUIRE(outs);
    for (size_t i = 0; i < nouts; i++)
        outs[i] = NULL;
    REQUIRE(model);
    if (nargs > 0)
        REQUIRE(args);
    CLB_TRY(check_count(nargs, &model->manifest.inputs, "input"));
    CLB_TRY(check_count(nouts, &model->manifest.outputs, "output"));
    clb_operand *operands = calloc(nargs + model->manifest.tensors.count + 1, sizeof *operands);
    if (!operands)
        return OUT_OF_MEMORY("a model's operands");
    const clb_status status = evaluate(outs, model, args, operands);
    free(operands);
    for (size_t i = 0; i < nouts && status != CLB_OK; i++) {
        clb_tensor_release(outs[i]);
        outs[i] = NULL;
    }
    return status;
}

size_t clb_model_input_count(const clb_model *model)
{
    return model ? model->manifest.inputs.count : 0;
}

size_t clb_model_output_count(const clb_model *model)
{
    return model ? model->manifest.outputs.count : 0;
}

static clb_status describe(clb_model_value *info, const clbi_model_values *values, size_t index)
{
    if (!info || info->struct_size < sizeof *info)
        return FAIL(CLB_ERROR_ARGUMENT, "set `info->struct_size` to sizeof(clb_model_value)");
    if (index >= values->count)
        return FAIL(CLB_ERROR_ARGUMENT, "the index is %zu, but the model has only %zu of these",
                    index, values->count);
    const size_t struct_size = info->struct_size;
    *info = values->items[index].info;
    info->struct_size = struct_size;
    return CLB_OK;
}

clb_status clb_model_get_input(clb_model_value *info, const clb_model *model, size_t index)
{
    REQUIRE(model);
    return describe(info, &model->manifest.inputs, index);
}

clb_status clb_model_get_output(clb_model_value *info, const clb_model *model, size_t index)
{
    REQUIRE(model);
    return describe(info, &model->manifest.outputs, index);
}

clb_tensor *clb_model_tensor(const clb_model *model, const char *key)
{
    for (size_t i = 0; model && key && i < model->manifest.tensors.count; i++)
        if (strcmp(model->manifest.tensors.items[i].info.name, key) == 0)
            return model->tensors[i];
    return NULL;
}

const char *clb_model_program(const clb_model *model)
{
    return model ? model->manifest.program : NULL;
}

const char *clb_model_signature(const clb_model *model)
{
    return model ? model->manifest.signature : NULL;
}

static clb_status save(const char *path, const clbi_manifest *manifest, size_t ntensors,
                       clb_tensor *const *tensors)
{
    const clbi_model_values *stored = &manifest->tensors;
    CLB_TRY(check_count(ntensors, stored, "tensor"));
    for (size_t i = 0; i < ntensors; i++)
        CLB_TRY(check_stored(tensors ? tensors[i] : NULL, &stored->items[i].info, path));
    const char **keys = calloc(ntensors + 1, sizeof *keys);
    if (!keys)
        return OUT_OF_MEMORY(path);
    for (size_t i = 0; i < ntensors; i++)
        keys[i] = stored->items[i].info.name;
    const clb_status status =
        clbi_safetensors_save(path, ntensors, keys, tensors, manifest->metadata);
    free(keys);
    return status;
}

clb_status clb_model_save(const char *path, const char *program, const char *signature,
                          size_t ntensors, clb_tensor *const *tensors)
{
    REQUIRE(path);
    REQUIRE(program);
    REQUIRE(signature);
    clbi_manifest manifest = {0};
    clb_status status = clbi_manifest_make(&manifest, path, program, signature);
    if (status == CLB_OK)
        status = save(path, &manifest, ntensors, tensors);
    clbi_manifest_clear(&manifest);
    return status;
}
