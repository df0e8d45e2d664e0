/* Any signature and program are refused with the file's name, or load. A model that loads gives the
 * outputs that it describes, or a message that is safe to print, and leaves no tensor behind.
 *
 * The input is the signature, a "|" and the program. They go into a file with two small tensors.
 * The rest of such a file has its own fuzzer. */
#include "fuzz.h"
#include <clbroadcast/files.h>

#include <unistd.h>

enum { MOST_VALUES = 8 };

static void put_string(FILE *file, const char *key, const uint8_t *text, size_t size)
{
    fprintf(file, ",\"clbroadcast.%s\":\"", key);
    for (size_t i = 0; i < size; i++)
        fprintf(file, text[i] < ' ' || text[i] == '"' || text[i] == '\\' ? "\\u%04x" : "%c",
                text[i]);
    fputc('"', file);
}

/* Returns the file's path. */
static const char *store(const uint8_t *data, size_t size)
{
    static FILE *file;
    static char path[32];
    if (!file)
        file = tmpfile();
    EXPECT(file && ftruncate(fileno(file), 0) == 0 && fseek(file, 8, SEEK_SET) == 0);
    fputs("{\"w\":{\"dtype\":\"F32\",\"shape\":[2,2],\"data_offsets\":[0,16]},"
          "\"n\":{\"dtype\":\"U8\",\"shape\":[],\"data_offsets\":[16,17]},"
          "\"__metadata__\":{\"clbroadcast.version\":\"1\"",
          file);
    const uint8_t *bar = memchr(data, '|', size);
    put_string(file, "signature", data, bar ? (size_t)(bar - data) : size);
    if (bar)
        put_string(file, "program", bar + 1, size - (size_t)(bar + 1 - data));
    fputs("}}", file);
    const uint64_t length = (uint64_t)ftell(file) - 8;
    fputs("0123456789:;<=>?@", file);
    EXPECT(fseek(file, 0, SEEK_SET) == 0 && fwrite(&length, sizeof length, 1, file) == 1);
    EXPECT(fflush(file) == 0);
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    return path;
}

/* Each size that may change is 2. */
static clb_operand make_input(clb_tensor **made, const clb_model *model, size_t index)
{
    clb_model_value info = {.struct_size = sizeof info};
    EXPECT(clb_model_get_input(&info, model, index) == CLB_OK && info.ndim <= 32);
    int64_t shape[32];
    for (size_t i = 0; i < info.ndim; i++) {
        EXPECT((info.shape[i] < 0) == (info.size_names[i] != NULL));
        shape[i] = info.shape[i] < 0 ? 2 : info.shape[i];
    }
    if (info.is_number || clb_ones(made, small_context(), info.dtype, info.ndim, shape) != CLB_OK)
        return clb_operand_int(1);
    return CLB_INOUT(*made);
}

static void run(clb_model *model)
{
    const size_t nargs = clb_model_input_count(model);
    const size_t nouts = clb_model_output_count(model);
    clb_tensor *inputs[MOST_VALUES] = {NULL}, *outputs[MOST_VALUES] = {NULL};
    clb_operand args[MOST_VALUES];
    for (size_t i = 0; i < nargs; i++)
        args[i] = make_input(&inputs[i], model, i);
    const clb_status status = clb_model_run(nouts, outputs, model, nargs, args);
    EXPECT(status == CLB_OK || (*clb_last_error() && !strchr(clb_last_error(), '\x1b')));
    for (size_t i = 0; i < nouts; i++) {
        clb_model_value info = {.struct_size = sizeof info};
        EXPECT(clb_model_get_output(&info, model, i) == CLB_OK);
        EXPECT(status == CLB_OK ? clb_tensor_dtype(outputs[i]) == info.dtype : !outputs[i]);
    }
    for (size_t i = 0; i < MOST_VALUES; i++) {
        clb_tensor_release(inputs[i]);
        clb_tensor_release(outputs[i]);
    }
    (void)clb_context_sync(small_context()); /* which drops an index error */
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = store(data, size);
    clb_model *model;
    if (clb_model_load(&model, small_context(), path) != CLB_OK)
        EXPECT(!model && strstr(clb_last_error(), path));
    else if (clb_model_input_count(model) <= MOST_VALUES &&
             clb_model_output_count(model) <= MOST_VALUES)
        run(model);
    clb_model_release(model);
    EXPECT(live_tensors() == 0);
    return 0;
}
