/* Models, and files of many named tensors: safetensors, whole or in shards, and NumPy's .npz. These
 * functions are in a library of their own, clbroadcast::files (-lclbroadcast-files), and keep the
 * conventions of clbroadcast.h.
 *
 * A file that is damaged, cut short or of another format is CLB_ERROR_IO. A format that the library
 * was built without is CLB_ERROR_UNSUPPORTED. So is a member of a dtype that it lacks, but the
 * file's other members load. */
#ifndef CLBROADCAST_FILES_H
#define CLBROADCAST_FILES_H

#include <clbroadcast/context.h>
#include <clbroadcast/core.h>
#include <clbroadcast/io.h>
#include <clbroadcast/operand.h>

#if defined(_WIN32) && defined(CLB_BUILDING_FILES_SHARED)
#define CLB_FILES_API __declspec(dllexport)
#else
#define CLB_FILES_API CLB_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* An open file. One thread at a time may use it. */
typedef struct clb_archive clb_archive;

/* Opens a regular file, whose format is told by its content. The whole header of a safetensors
 * file is checked here, against the file's length too. No element is read.
 *
 * A sharded model opens through its model.safetensors.index.json. A shard is opened and checked
 * when one of its tensors is asked for, and must lie in the index's folder. */
CLB_FILES_API clb_status clb_archive_open(clb_archive **out, const char *path);

/* Tensors that were loaded stay valid. */
CLB_FILES_API void clb_archive_release(clb_archive *archive);

/* The keys, in the order in which their tensors are stored. They live as long as the archive. */
CLB_FILES_API size_t clb_archive_count(const clb_archive *archive);
CLB_FILES_API const char *clb_archive_key(const clb_archive *archive,
                                          size_t index); /* NULL past the end */

typedef struct clb_archive_info {
    size_t struct_size;
    clb_dtype dtype;
    bool fortran_order; /* loading gives column-major strides */
    size_t ndim;
    const int64_t *shape; /* lives as long as the archive */
} clb_archive_info;

/* Describes a tensor without loading it. Set `struct_size` first. A key that the archive lacks is
 * CLB_ERROR_ARGUMENT. */
CLB_FILES_API clb_status clb_archive_get_info(clb_archive_info *info, clb_archive *archive,
                                              const char *key);

/* Reads one tensor, through a buffer of a few megabytes. Waits. */
CLB_FILES_API clb_status clb_archive_load(clb_tensor **out, clb_context *ctx, clb_archive *archive,
                                          const char *key);

/* Has each later load count its bytes to `progress`, which may be NULL. */
CLB_FILES_API void clb_archive_set_progress(clb_archive *archive, clb_progress_fn progress,
                                            void *user);

/* Writes tensors[i] under keys[i], by the rules of clb_npy_save: a failure leaves an earlier file
 * intact. The new file holds nothing else. The keys must be UTF-8, and differ. Waits. */
CLB_FILES_API clb_status clb_safetensors_save(const char *path, size_t ntensors,
                                              const char *const *keys, clb_tensor *const *tensors);

/* The same, but the file keeps its metadata and its tensors under other keys, also those that
 * cannot be loaded. A file that is missing or empty is made, and one that is not safetensors is
 * refused. Updates of one file take turns, so none is lost. Each copies the file. */
CLB_FILES_API clb_status clb_safetensors_update(const char *path, size_t ntensors,
                                                const char *const *keys,
                                                clb_tensor *const *tensors);

/* The same up to the commit, for an update together with other files (io.h). `progress` may be
 * NULL. Its first call comes when all is checked and no element has been read, so a caller that
 * stops there may pass placeholders. */
CLB_FILES_API clb_status clb_safetensors_draft_update(clb_npy_writer **out, const char *path,
                                                      size_t ntensors, const char *const *keys,
                                                      clb_tensor *const *tensors,
                                                      clb_progress_fn progress, void *user);

/* Saving in steps, or together with other files (io.h). `tensors` give only dtypes and shapes, and
 * may be placeholders. Append their elements in the same order, and commit. No tensor may have
 * larger elements than the one before it, so that all are aligned in the file. */
CLB_FILES_API clb_status clb_safetensors_writer_create(clb_npy_writer **out, const char *path,
                                                       size_t ntensors, const char *const *keys,
                                                       clb_tensor *const *tensors);

static inline void clb_archive_cleanup(clb_archive **archive)
{
    clb_archive_release(*archive);
}

/* A program and its tensors on one context, from a file that Python's clb.export wrote. The format
 * is in docs/model-format.md. */
typedef struct clb_model clb_model;

/* Checks the file, parses its program and loads its tensors. The file need not be trusted. One of a
 * later version of the format is CLB_ERROR_UNSUPPORTED. Waits. */
CLB_FILES_API clb_status clb_model_load(clb_model **out, clb_context *ctx, const char *path);

/* Outputs stay valid. */
CLB_FILES_API void clb_model_release(clb_model *model);

/* Queues the model: clb_model_run(1, &y, model, CLB_ARGS(x)). It takes all of its inputs, in their
 * order, and `nouts` must be its number of outputs. An input of another dtype is CLB_ERROR_DTYPE,
 * and one of a shape that the model was not exported for is CLB_ERROR_SHAPE. Buffers that the model
 * updates keep their values for the next call. The file never changes. */
CLB_FILES_API clb_status clb_model_run(size_t nouts, clb_tensor **outs, clb_model *model,
                                       size_t nargs, const clb_operand *args);

/* An input or an output. What it points to lives as long as the model. */
typedef struct clb_model_value {
    size_t struct_size;
    const char *name; /* of ASCII letters, digits and underscores */
    clb_dtype dtype;
    size_t ndim;
    const int64_t *shape;          /* -1 for a size that may change from call to call */
    const char *const *size_names; /* for each of those, such as "batch"; NULL for the others */
    bool is_number;                /* an input that is a plain integer, and no tensor */
    bool is_written;               /* an input that must be passed as CLB_INOUT */
} clb_model_value;

CLB_FILES_API size_t clb_model_input_count(const clb_model *model);
CLB_FILES_API size_t clb_model_output_count(const clb_model *model);

/* Set `struct_size` first. */
CLB_FILES_API clb_status clb_model_get_input(clb_model_value *info, const clb_model *model,
                                             size_t index);
CLB_FILES_API clb_status clb_model_get_output(clb_model_value *info, const clb_model *model,
                                              size_t index);

/* Lends the weight or buffer with this key, or gives NULL. The next run sees a write to it. */
CLB_FILES_API clb_tensor *clb_model_tensor(const clb_model *model, const char *key);

/* The file's program, and its signature in JSON. They live as long as the model. */
CLB_FILES_API const char *clb_model_program(const clb_model *model);
CLB_FILES_API const char *clb_model_signature(const clb_model *model);

/* Writes a model's file, by the rules of clb_safetensors_save. `tensors` are those that the
 * signature lists, in its order. What clb_model_load would refuse is not written. */
CLB_FILES_API clb_status clb_model_save(const char *path, const char *program,
                                        const char *signature, size_t ntensors,
                                        clb_tensor *const *tensors);

static inline void clb_model_cleanup(clb_model **model)
{
    clb_model_release(*model);
}

#ifdef __cplusplus
}
#endif

#endif
