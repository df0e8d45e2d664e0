/* From the words EXPR NAME=VALUE... to an expression and its operands on a device. */
#include "job.h"

#include "device.h"
#include "message.h"
#include "program.h"
#include "progress.h"
#include "stray.h"

#include <clbroadcast/detail/bindings.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The NAME=VALUE words, split. */
typedef struct bindings {
    size_t count;
    char *names[MAX_OPERANDS];
    const char *values[MAX_OPERANDS];
} bindings;

option_spec strict_option(strictness *strict)
{
    return (option_spec){"--strict",
                         NULL,
                         "all",
                         "refuse (N,1) - (N,) and its like, or all broadcasts",
                         .flag = &strict->on,
                         .value = &strict->level};
}

option_spec seed_option(job *work)
{
    return (option_spec){"--seed", NULL, "N", "make the random numbers repeatable",
                         .value = &work->seed_text};
}

/* Without the option, each run has a seed of its own. */
static int read_seed(job *work)
{
    const char *text = work->seed_text;
    if (!text) {
        struct timespec now = {0};
        (void)clock_gettime(CLOCK_REALTIME, &now);
        work->seed =
            ((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec) ^ (uint64_t)getpid() << 40;
        return STATUS_DONE;
    }
    errno = 0;
    work->seed = strtoull(text, NULL, 10);
    if (errno != 0 || strspn(text, "0123456789") != strlen(text))
        return FAIL(STATUS_USAGE, "--seed takes an integer from 0 to 2^64 - 1, not '%s'", text);
    return STATUS_DONE;
}

int read_strictness(clb_context_options *options, const strictness *strict)
{
    if (strict->level && strcmp(strict->level, "all") != 0)
        return FAIL(STATUS_USAGE, "write --strict or --strict=all, not --strict=%s", strict->level);
    if (strict->on)
        options->strict = strict->level ? CLB_STRICT_ALL : CLB_STRICT_RANK;
    return STATUS_DONE;
}

/* The count if there is none. */
static size_t find_binding(const bindings *given, const char *name)
{
    size_t i = 0;
    while (i < given->count && strcmp(given->names[i], name) != 0)
        i++;
    return i;
}

static int add_binding(bindings *given, const char *word)
{
    const size_t length =
        strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    if ((unsigned char)word[length] > '~')
        return FAIL(STATUS_USAGE, "expected NAME=VALUE or an option, but '%s' has the character %s",
                    word, name_stray(word + length).text);
    if (length == 0 || word[length] != '=' || !word[length + 1] || (*word >= '0' && *word <= '9'))
        return FAIL(STATUS_USAGE,
                    "expected NAME=VALUE, not '%s' (quote an expression or a list that has spaces)",
                    word);
    if (given->count == MAX_OPERANDS)
        return FAIL(STATUS_FAILED, "there are more operands than the limit of %d", MAX_OPERANDS);
    char *name = strndup(word, length);
    if (!name)
        return FAIL(STATUS_FAILED, "out of memory");
    const bool repeated = find_binding(given, name) < given->count;
    given->names[given->count] = name;
    given->values[given->count++] = word + length + 1;
    return repeated ? FAIL(STATUS_USAGE, "%s is given twice", name) : STATUS_DONE;
}

static int parse_operand(job_operand *operand, job *work, const char *text, bool needs_elements)
{
    if (!is_literal(text) && (!resembles_literal(text) || input_exists(text)))
        return input_open(&operand->file, &work->archives, text);
    if (!literal_parse(&operand->value, text))
        return FAIL(STATUS_USAGE, "cannot read the value of %s: %s", operand->name,
                    operand->value.problem);
    if (needs_elements && !operand->value.data)
        return FAIL(STATUS_USAGE,
                    "%s=%s is a shape, which only 'clb explain' takes: write elements as [1,2]",
                    operand->name, text);
    return STATUS_DONE;
}

static int parse_text(job *work, bindings *given, const char *text)
{
    /* The library learns the device from an operand, so '1 + 2' gets one that it does not use. */
    if (given->count == 0 && !strstr(text, "->"))
        TRY(add_binding(given, "unused=0"));
    if (clb_expr_parse_by_value(&work->expr, text, given->count,
                                (const char *const *)given->names) == CLB_OK)
        return STATUS_DONE;
    const char *path = work->program_path;
    return FAIL(STATUS_FAILED, "%s%s%s%s", path ? path : "", path ? ": " : "", clb_last_error(),
                strstr(clb_last_error(), "unknown name")
                    ? "\nan operand needs a NAME=VALUE after the expression"
                    : "");
}

static int parse_program(job *work, bindings *given, const word_list *words)
{
    if (!work->program_path && words->count == 0)
        return FAIL(STATUS_USAGE, "the expression is missing: give EXPR or -f FILE");
    for (size_t i = work->program_path ? 0 : 1; i < words->count; i++)
        TRY(add_binding(given, words->items[i]));
    if (!work->program_path)
        return parse_text(work, given, words->items[0]);
    char *text;
    int status = program_read(&text, work->program_path);
    if (status == STATUS_DONE)
        status = parse_text(work, given, text);
    free(text);
    return status;
}

/* The first `count` operands have their names. `lacks` begins the message for any other name. */
static int parse_operands(job *work, size_t count, const bindings *given, const char *lacks,
                          bool needs_elements)
{
    for (size_t i = 0; i < given->count; i++) {
        size_t k = 0;
        while (k < count && strcmp(work->operands[k].name, given->names[i]) != 0)
            k++;
        if (k == count)
            return FAIL(STATUS_USAGE, "%s %s", lacks, given->names[i]);
    }
    while (work->count < count) {
        job_operand *operand = &work->operands[work->count++];
        const size_t found = find_binding(given, operand->name);
        if (found == given->count)
            return FAIL(STATUS_USAGE, "%s has no value: add %s=VALUE", operand->name,
                        operand->name);
        TRY(parse_operand(operand, work, given->values[found], needs_elements));
    }
    return STATUS_DONE;
}

static int parse_job(job *work, bindings *given, const word_list *words, bool needs_elements)
{
    TRY(parse_program(work, given, words));
    const size_t count = clb_expr_parameter_count(work->expr);
    for (size_t i = 0; i < count; i++)
        work->operands[i].name = clb_expr_parameter_name(work->expr, i);
    TRY(parse_operands(work, count, given, "the expression has no parameter", needs_elements));
    if (work->count == 0)
        return FAIL(STATUS_USAGE, "give at least one operand, as in: 'x + 1' x=2");
    return STATUS_DONE;
}

static int parse_inputs(job *work, bindings *given, const word_list *words, const clb_model *model)
{
    for (size_t i = 1; i < words->count; i++)
        TRY(add_binding(given, words->items[i]));
    const size_t count = clb_model_input_count(model);
    clb_model_value info = {.struct_size = sizeof info};
    for (size_t i = 0; i < count; i++) {
        TRY(checked(clb_model_get_input(&info, model, i)));
        work->operands[i].name = info.name;
    }
    TRY(parse_operands(work, count, given, "the model has no input", true));
    for (size_t i = 0; i < count; i++) {
        TRY(checked(clb_model_get_input(&info, model, i)));
        if (!info.is_number)
            work->operands[i].value.number = clb_operand_none();
    }
    return STATUS_DONE;
}

static void release_bindings(bindings *given)
{
    for (size_t i = 0; i < given->count; i++)
        free(given->names[i]);
}

int job_parse_inputs(job *work, const word_list *words, const clb_model *model)
{
    TRY(read_seed(work));
    bindings given = {0};
    const int status = parse_inputs(work, &given, words, model);
    release_bindings(&given);
    return status;
}

int job_parse(job *work, const word_list *words, bool needs_elements)
{
    TRY(read_seed(work));
    bindings given = {0};
    const int status = parse_job(work, &given, words, needs_elements);
    release_bindings(&given);

    /* The library needs one tensor, to know the device. */
    bool only_numbers = true;
    for (size_t i = 0; i < work->count; i++)
        only_numbers &= work->operands[i].value.number.kind != CLB_OPERAND_NONE;
    for (size_t i = 0; only_numbers && i < work->count; i++)
        work->operands[i].value.number = clb_operand_none();
    return status;
}

/* With the strides that loading will give, since they decide the plan. */
static clb_status stand_in(clb_tensor **out, clb_context *ctx, const clb_archive_info *header)
{
    int64_t order[MAX_RANK];
    int64_t stored[MAX_RANK];
    for (size_t i = 0; i < header->ndim; i++) {
        order[i] = (int64_t)(header->fortran_order ? header->ndim - 1 - i : i);
        stored[i] = header->shape[order[i]];
    }
    CLB_AUTO(clb_tensor) *dense = NULL;
    CLB_TRY(clb_tensor_placeholder(&dense, ctx, header->dtype, header->ndim, stored));
    return clb_permute(out, dense, header->ndim, order);
}

/* It is too late to stream, since the header has been read. */
static int load_pipe(job_operand *operand, clb_context *ctx)
{
    const int status = input_load(&operand->tensor, ctx, &operand->file);
    if (status != STATUS_NO_MEMORY)
        return status;
    return FAIL(STATUS_FAILED, "%s\n'clb eval' streams a pipe only if asked to, as by --max-memory",
                clb_last_error());
}

static int make_tensor(job_operand *operand, clb_context *ctx)
{
    clb_tensor **out = &operand->tensor;
    if (input_has_info(&operand->file))
        return checked(stand_in(out, ctx, &operand->file.info));
    if (operand->file.kind == INPUT_PIPE)
        return load_pipe(operand, ctx);
    return checked(literal_to_tensor(out, ctx, &operand->value));
}

/* A pipe cannot be read again, so what came through it becomes a literal. */
static int take_back(job_operand *operand)
{
    const clb_tensor *t = operand->tensor;
    literal *value = &operand->value;
    value->dtype = clb_tensor_dtype(t);
    value->ndim = clb_tensor_ndim(t);
    memcpy(value->shape, clb_tensor_shape(t), value->ndim * sizeof *value->shape);
    value->nbytes = clb_tensor_nbytes(t);
    value->data = malloc(value->nbytes + 1);
    if (!value->data)
        return FAIL(STATUS_FAILED, "out of memory for %s", operand->file.location);
    input_release(&operand->file);
    return checked(clb_tensor_read(value->data, value->nbytes, t));
}

int job_unload(job *work)
{
    for (size_t i = 0; i < work->count; i++) {
        job_operand *operand = &work->operands[i];
        if (operand->tensor && operand->file.kind == INPUT_PIPE)
            TRY(take_back(operand));
        release_tensors(1, &operand->tensor);
    }
    return STATUS_DONE;
}

int job_bind_to(job *work, clb_context *ctx)
{
    clb_context_retain(ctx);
    clb_context_release(work->ctx);
    work->ctx = ctx;
    TRY(checked(clb_context_seed(ctx, work->seed)));
    for (size_t i = 0; i < work->count; i++) {
        job_operand *operand = &work->operands[i];
        work->args[i] = operand->value.number;
        if (work->args[i].kind == CLB_OPERAND_COMPLEX)
            work->args[i].as.parts = operand->value.parts;
        if (work->args[i].kind != CLB_OPERAND_NONE)
            continue;
        TRY(make_tensor(operand, work->ctx));
        work->args[i] = clb_operand_tensor(operand->tensor);
    }
    return STATUS_DONE;
}

int job_bind(job *work, const char *selector, const clb_context_options *options)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    TRY(open_device(&ctx, selector, options));
    return job_bind_to(work, ctx);
}

int job_count_results(size_t *count, const job *work)
{
    return checked(clb_expr_count_results(count, work->expr, work->count, work->args));
}

/* The file may have been replaced since its header was read. */
static bool matches(const clb_tensor *t, const clb_archive_info *header)
{
    return clb_tensor_dtype(t) == header->dtype && clb_tensor_ndim(t) == header->ndim &&
           memcmp(clb_tensor_shape(t), header->shape, header->ndim * sizeof(int64_t)) == 0;
}

int job_load(job *work)
{
    for (size_t i = 0; i < work->count; i++) {
        job_operand *operand = &work->operands[i];
        if (!input_has_info(&operand->file))
            continue;
        release_tensors(1, &operand->tensor);
        TRY(input_load(&operand->tensor, work->ctx, &operand->file));
        if (!matches(operand->tensor, &operand->file.info))
            return FAIL(STATUS_FAILED, "%s changed while it was read", operand->file.location);
        work->args[i] = clb_operand_tensor(operand->tensor);
    }
    return STATUS_DONE;
}

int job_await(const job *work, clb_status outcome)
{
    if (outcome == CLB_OK)
        outcome = clb_context_sync(work->ctx);
    progress_erase();
    return attempted(outcome);
}

void job_release(job *work)
{
    for (size_t i = 0; i < work->count; i++) {
        clb_tensor_release(work->operands[i].tensor);
        input_release(&work->operands[i].file);
        literal_release(&work->operands[i].value);
    }
    archive_list_release(work->archives);
    clb_expr_release(work->expr);
    clb_context_release(work->ctx);
}

void release_tensors(size_t count, clb_tensor **tensors)
{
    for (size_t i = 0; i < count; i++) {
        clb_tensor_release(tensors[i]);
        tensors[i] = NULL;
    }
}
