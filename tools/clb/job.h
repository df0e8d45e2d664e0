/* An expression with its operands, as eval, grad and explain take them: EXPR NAME=VALUE...
 * With -f FILE, the words have no EXPR. For run, a model stands in its place.
 *
 * A job advances in three steps, so that mistakes show before a device is opened and the results'
 * shapes are known before a large file is read. */
#ifndef CLB_TOOL_JOB_H
#define CLB_TOOL_JOB_H

#include "input.h"
#include "literal.h"
#include "options.h"

#include <clbroadcast/clbroadcast.h>

enum { MAX_OPERANDS = 4096, MAX_RESULTS = 4096 };

typedef struct job_operand {
    const char *name;
    input file;         /* of INPUT_NONE for a literal */
    literal value;      /* `value.number` is none unless it is to be passed as a number */
    clb_tensor *tensor; /* NULL for a number; a placeholder for a file, until job_load */
} job_operand;

typedef struct job {
    const char *program_path; /* from -f, or NULL */
    const char *model_path;   /* or NULL */
    const char *seed_text;    /* from --seed, or NULL */
    uint64_t seed;
    clb_expr *expr;
    archive_list *archives;
    size_t count;
    job_operand operands[MAX_OPERANDS]; /* in the order of the expression's parameters */
    clb_operand args[MAX_OPERANDS];     /* the same, as the library takes them, after job_bind */
    clb_context *ctx;
} job;

/* The --strict option. */
typedef struct strictness {
    bool on;
    const char *level;
} strictness;

option_spec strict_option(strictness *strict);
int read_strictness(clb_context_options *options, const strictness *strict);

option_spec seed_option(job *work);

/* Parses the words and reads the files' headers. Only explain can take shapes without elements.
 * The job starts from {0}, but for its two options. Release it whatever the outcome. */
int job_parse(job *work, const word_list *words, bool needs_elements);

/* The same for the words MODEL NAME=VALUE..., whose operands are the model's inputs. */
int job_parse_inputs(job *work, const word_list *words, const clb_model *model);

/* Opens the device and makes `args`, with placeholders for the files. */
int job_bind(job *work, const char *selector, const clb_context_options *options);

/* The same, on a context that is open already. After job_unload, it moves the job. */
int job_bind_to(job *work, clb_context *ctx);

/* How many results the bound job has, which can depend on its operands. */
int job_count_results(size_t *count, const job *work);

/* Replaces the placeholders with the files' elements. May return STATUS_NO_MEMORY. */
int job_load(job *work);

/* Takes the operands off the device. */
int job_unload(job *work);

/* Waits for the work that a call has queued, if its outcome is CLB_OK, and then erases the progress
 * bar. May return STATUS_NO_MEMORY. */
int job_await(const job *work, clb_status outcome);

void job_release(job *work);

void release_tensors(size_t count, clb_tensor **tensors);

#endif
