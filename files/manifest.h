/* What the metadata of a model's file says: a version, a program and a signature. The format is in
 * docs/model-format.md. */
#ifndef CLBI_FILES_MANIFEST_H
#define CLBI_FILES_MANIFEST_H

#include "safetensors.h"

/* An input, an output or a stored tensor. */
typedef struct clbi_model_value {
    clb_model_value info; /* points to the arrays below */
    int64_t shape[SAFETENSORS_MAX_RANK];
    const char *size_names[SAFETENSORS_MAX_RANK];
} clbi_model_value;

typedef struct clbi_model_values {
    size_t count;
    clbi_model_value *items;
} clbi_model_values;

/* Start from {0}, and clear it whatever the outcome. */
typedef struct clbi_manifest {
    struct json_t *metadata; /* holds the next two */
    const char *program;
    const char *signature;
    struct json_t *fields; /* the parsed signature, which holds the values' names */
    clbi_model_values inputs, outputs, tensors;
    clb_expr *expr; /* its parameters are the inputs, and then the tensors */
} clbi_manifest;

/* These check all that needs no tensor. The archive is from clbi_safetensors_open. */
clb_status clbi_manifest_read(clbi_manifest *manifest, const clb_archive *archive);
clb_status clbi_manifest_make(clbi_manifest *manifest, const char *path, const char *program,
                              const char *signature);

void clbi_manifest_clear(clbi_manifest *manifest);

#endif
