/* clb run: runs a model that clb.export wrote, and prints or saves its outputs. */
#include "commands.h"
#include "device.h"
#include "io/formats.h"
#include "message.h"
#include "outputs.h"
#include "progress.h"
#include "roles.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct run_request {
    word_list words;
    const char *device;
    bool describes;
    outputs out;

    clb_context *ctx;
    clb_model *model;
    job work;
    char *keyed_paths[MAX_RESULTS]; /* that `out.paths` borrows */
    clb_tensor *results[MAX_RESULTS];
} run_request;

static void print_value(const char *role, const clb_model_value *info)
{
    if (info->is_number) {
        printf("%-6s %s: a plain integer\n", role, info->name);
        return;
    }
    printf("%-6s %s: %s (", role, info->name, clb_dtype_name(info->dtype));
    for (size_t i = 0; i < info->ndim; i++) {
        if (info->size_names[i])
            printf("%s%s", i ? ", " : "", info->size_names[i]);
        else
            printf("%s%" PRId64, i ? ", " : "", info->shape[i]);
    }
    puts(info->is_written ? "), which the model writes" : ")");
}

static clb_status describe(const clb_model *model)
{
    clb_model_value info = {.struct_size = sizeof info};
    for (size_t i = 0; i < clb_model_input_count(model); i++) {
        CLB_TRY(clb_model_get_input(&info, model, i));
        print_value("input", &info);
    }
    for (size_t i = 0; i < clb_model_output_count(model); i++) {
        CLB_TRY(clb_model_get_output(&info, model, i));
        print_value("output", &info);
    }
    return CLB_OK;
}

/* A lone -o FILE.safetensors stands for one FILE.safetensors:NAME for each output. */
static int add_keys(run_request *request)
{
    word_list *paths = &request->out.paths;
    const char *path = paths->count == 1 ? paths->items[0] : "";
    const clbi_format *format = clbi_format_by_ending(path, strlen(path));
    if (!format || format->kind != CLBI_FORMAT_SAFETENSORS)
        return STATUS_DONE;
    for (paths->count = 0; paths->count < clb_model_output_count(request->model); paths->count++) {
        clb_model_value info = {.struct_size = sizeof info};
        TRY(checked(clb_model_get_output(&info, request->model, paths->count)));
        const size_t bytes = strlen(path) + strlen(info.name) + 2;
        char *keyed = request->keyed_paths[paths->count] = malloc(bytes);
        if (!keyed)
            return FAIL(STATUS_FAILED, "out of memory");
        (void)snprintf(keyed, bytes, "%s:%s", path, info.name);
        paths->items[paths->count] = keyed;
    }
    return STATUS_DONE;
}

static int read_request(run_request *request)
{
    TRY(job_parse_inputs(&request->work, &request->words, request->model));
    TRY(add_keys(request));
    TRY(outputs_parse(&request->out));
    TRY(outputs_expect(&request->out, clb_model_output_count(request->model)));
    return check_roles(&request->work, &request->out, NULL);
}

static int run_model(run_request *request)
{
    job *work = &request->work;
    work->model_path = request->words.items[0];
    TRY(open_device(&request->ctx, request->device, NULL));
    TRY(checked(clb_model_load(&request->model, request->ctx, work->model_path)));
    if (request->describes)
        return checked(describe(request->model));
    const int status = read_request(request);
    if (status == STATUS_USAGE)
        say("'clb run %s --describe' lists the inputs and outputs", work->model_path);
    TRY(status);
    TRY(job_bind_to(work, request->ctx));
    TRY(settled(job_load(work)));
    for (size_t i = 0; i < work->count; i++)
        if (work->operands[i].tensor) /* a copy, which the model may write */
            work->args[i] = clb_operand_inout(work->operands[i].tensor);
    progress_keep_moving("computing");
    TRY(settled(job_await(work, clb_model_run(request->out.count, request->results, request->model,
                                              work->count, work->args))));
    TRY(outputs_open(&request->out, request->results));
    return outputs_deliver(&request->out, request->results);
}

int run_command(int argc, char **argv)
{
    run_request request = {0};
    const option_spec options[] = {
        output_option(&request.out),
        {"--describe", .help = "list the inputs and outputs, and run nothing",
         .flag = &request.describes},
        device_option(&request.device),
        seed_option(&request.work),
        {0},
    };
    const command_spec spec = {
        "MODEL NAME=VALUE... [OPTION]...",
        "Runs a model that Python's clb.export wrote. The inputs have the names of\n"
        "forward's parameters. A lone -o FILE.safetensors takes all outputs, under their\n"
        "own names. See 'clb eval --help' for VALUE and OUT.\n",
        "  clb run model.safetensors x=in.npy -o out.npy\n"
        "  clb run model.safetensors --describe\n"
        "  clb run bert.safetensors input_ids='[[101,4937,102]]' -o out.safetensors\n",
        options,
        1,
        MAX_WORDS,
    };
    int status;
    if (!parse_command_line(&status, &request.words, &spec, argc, argv))
        return status;

    status = run_model(&request);
    release_tensors(MAX_RESULTS, request.results);
    outputs_release(&request.out);
    for (size_t i = 0; i < MAX_RESULTS; i++)
        free(request.keyed_paths[i]);
    job_release(&request.work);
    clb_model_release(request.model);
    clb_context_release(request.ctx);
    return status;
}
