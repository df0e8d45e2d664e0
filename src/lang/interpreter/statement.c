/* Statements. Loops are unrolled, and only the branches that are taken add nodes. */
#include "lang/interpreter/statement.h"

#include "lang/interpreter/expression.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/operators.h"
#include "lang/interpreter/spelling.h"
#include "lang/interpreter/subscript.h"

/* How a statement ended. */
typedef struct outcome {
    const clbi_ast *jump; /* a return, a break or a continue that is still under way */
    clbi_object result;
} outcome;

static clb_status run_block(outcome *end, clbi_run *run, const clbi_ast *block);

static clb_status run_assignment(clbi_run *run, const clbi_ast *statement)
{
    clbi_object value;
    CLB_TRY(clbi_evaluate_expression(&value, run, statement->first));
    for (const clbi_ast *target = statement->first->next; target; target = target->next)
        CLB_TRY(clbi_assign(run, target, &value));
    return CLB_OK;
}

/* Tensors and lists change in place, and any other value is replaced. */
static clb_status update(clbi_object *value, clbi_run *run, const clbi_ast *statement)
{
    clbi_object other;
    CLB_TRY(clbi_evaluate_expression(&other, run, statement->last));
    if (value->type == CLBI_LIST && statement->code == CLB_OP_ADD)
        return clbi_extend(run, value->sequence, &other);
    CLB_TRY(clbi_binary(&other, run, statement->code, value, &other));
    /* PyTorch has no in-place matmul, so `@=` makes a new tensor. */
    if (clbi_is_true_tensor(value) && statement->code != CLBI_OPERATOR_MATMUL)
        return clbi_write_result(run, value, &other);
    if (value->type == CLBI_LIST && other.type == CLBI_LIST)
        *value->sequence = *other.sequence;
    else
        *value = other;
    return CLB_OK;
}

static clb_status run_update(clbi_run *run, const clbi_ast *statement)
{
    const clbi_ast *target = statement->first;
    clbi_object value;
    if (target->kind == CLBI_AST_NAME) {
        CLB_TRY(clbi_evaluate_expression(&value, run, target));
        if (value.type == CLBI_SELECTION)
            return clbi_refuse_selection();
        CLB_TRY(update(&value, run, statement));
        return clbi_assign(run, target, &value);
    }
    clbi_object subject;
    clbi_object key;
    CLB_TRY(clbi_evaluate_place(&subject, &key, run, target));
    CLB_TRY(clbi_get_item(&value, run, &subject, &key));
    /* A part that only may be a view is written back, so its own write must not count. */
    const bool is_part = subject.type == CLBI_TENSOR && value.type == CLBI_TENSOR;
    if (is_part && value.tensor->source != subject.tensor)
        CLB_TRY(clbi_tensor_object(&value, run, &value.tensor->value));
    CLB_TRY(update(&value, run, statement));
    if (is_part && value.type == CLBI_TENSOR && value.tensor->source == subject.tensor)
        return CLB_OK;
    return clbi_assign_item(run, &subject, &key, &value);
}

static clb_status run_if(outcome *end, clbi_run *run, const clbi_ast *statement)
{
    const clbi_ast *part = statement->first;
    for (; part && part->next; part = part->next->next) {
        bool truth;
        CLB_TRY(clbi_evaluate_condition(&truth, run, part));
        if (truth)
            return run_block(end, run, part->next);
    }
    return part ? run_block(end, run, part) : CLB_OK;
}

static clb_status assign_next(bool *found, clbi_run *run, const clbi_ast *target,
                              clbi_iterator *items)
{
    clbi_object item;
    CLB_TRY(clbi_next(&item, run, items));
    *found = item.type != CLBI_ABSENT;
    return *found ? clbi_assign(run, target, &item) : CLB_OK;
}

static clb_status run_loop(outcome *end, clbi_run *run, const clbi_ast *loop)
{
    clbi_iterator *items = NULL;
    if (loop->kind == CLBI_AST_FOR)
        CLB_TRY(clbi_evaluate_iterator(&items, run, loop->first->next));
    for (;;) {
        bool goes_on;
        CLB_TRY(items ? assign_next(&goes_on, run, loop->first, items)
                      : clbi_evaluate_condition(&goes_on, run, loop->first));
        if (!goes_on)
            return CLB_OK;
        CLB_TRY(run_block(end, run, loop->last));
        const clbi_ast *jump = end->jump;
        if (jump && jump->kind == CLBI_AST_RETURN)
            return CLB_OK;
        end->jump = NULL;
        if (jump && jump->kind == CLBI_AST_BREAK)
            return CLB_OK;
    }
}

static clb_status run_with(outcome *end, clbi_run *run, const clbi_ast *statement)
{
    const bool before = run->stops_gradients;
    run->stops_gradients = statement->code && run->lowering.differentiates;
    const clb_status status = run_block(end, run, statement->first);
    run->stops_gradients = before;
    return status;
}

/* Fails with the value of `message`, or with `otherwise` if there is none. */
static clb_status fail(clbi_run *run, clb_status status, const clbi_ast *message,
                       clbi_word otherwise)
{
    clbi_object text = clbi_string_object(otherwise);
    if (message) {
        clbi_object value;
        CLB_TRY(clbi_evaluate_expression(&value, run, message));
        CLB_TRY(clbi_spell(&text, run, 1, &value, clbi_word_of("")));
    }
    /* The rest of the message is needed for the place. */
    const int most = CLBI_MESSAGE_BYTES / 2;
    return CLBI_FAIL(status, "%.*s", text.string.length < most ? text.string.length : most,
                     text.string.text);
}

static clb_status run_assert(clbi_run *run, const clbi_ast *statement)
{
    bool truth;
    CLB_TRY(clbi_evaluate_condition(&truth, run, statement->first));
    return truth ? CLB_OK
                 : fail(run, CLB_ERROR_SHAPE, statement->first->next,
                        clbi_word_of("an assertion does not hold"));
}

static clb_status run_raise(clbi_run *run, const clbi_ast *statement)
{
    clb_status status = CLB_ERROR_SHAPE;
    if (clbi_word_is(statement->word, "TypeError"))
        status = CLB_ERROR_DTYPE;
    else if (clbi_word_is(statement->word, "NotImplementedError"))
        status = CLB_ERROR_UNSUPPORTED;
    return fail(run, status, statement->first, statement->word);
}

/* Importing what the language lacks is harmless, until the name is used. */
static clb_status run_import(clbi_run *run, const clbi_ast *import)
{
    clbi_saved_error *saved;
    CLB_TRY(CLBI_TAKE(saved, &run->arena, 1));
    clbi_error_save(saved);
    run->frame->variables[import->variable->index] = (clbi_object){.type = CLBI_MISSING};
    clbi_object value = {.type = CLBI_ABSENT};
    CLBI_EACH_PART (step, import) {
        const clbi_object module = value;
        const bool is_first = step == import->first;
        if (!is_first && module.type != CLBI_MODULE)
            return CLB_OK;
        const clb_status status =
            run->dialect->look_up(&value, run, is_first ? NULL : &module, step->word, false);
        if (status == CLB_ERROR_NO_MEMORY)
            return status;
        if (status != CLB_OK) {
            clbi_error_restore(saved);
            return CLB_OK;
        }
    }
    run->frame->variables[import->variable->index] = value;
    return CLB_OK;
}

static clb_status run_statement(outcome *end, clbi_run *run, const clbi_ast *statement)
{
    clbi_object ignored;
    switch (statement->kind) {
    case CLBI_AST_ASSIGN:
        return run_assignment(run, statement);
    case CLBI_AST_UPDATE:
        return run_update(run, statement);
    case CLBI_AST_IF:
        return run_if(end, run, statement);
    case CLBI_AST_FOR:
    case CLBI_AST_WHILE:
        return run_loop(end, run, statement);
    case CLBI_AST_DEF:
        return clbi_evaluate_def(&run->frame->variables[statement->variable->index], run,
                                 statement);
    case CLBI_AST_WITH:
        return run_with(end, run, statement);
    case CLBI_AST_BLOCK:
        return run_block(end, run, statement);
    case CLBI_AST_ASSERT:
        return run_assert(run, statement);
    case CLBI_AST_RAISE:
        return run_raise(run, statement);
    case CLBI_AST_IMPORT:
        return run_import(run, statement);
    case CLBI_AST_RETURN:
    case CLBI_AST_BREAK:
    case CLBI_AST_CONTINUE:
        end->jump = statement;
        return statement->first ? clbi_evaluate_expression(&end->result, run, statement->first)
                                : CLB_OK;
    default:
        return clbi_evaluate_expression(&ignored, run, statement);
    }
}

static clb_status run_block(outcome *end, clbi_run *run, const clbi_ast *block)
{
    CLB_TRY(clbi_blame(run, block->at, clbi_enter(run)));
    for (const clbi_ast *part = block->first; part && !end->jump; part = part->next) {
        CLB_TRY(clbi_blame(run, part->at, clbi_spend(run, 1)));
        CLB_TRY(clbi_blame(run, part->at, run_statement(end, run, part)));
    }
    run->depth--;
    return CLB_OK;
}

clb_status clbi_run_body(clbi_object *result, clbi_run *run, const clbi_frame *frame,
                         const clbi_ast *body)
{
    const clbi_frame *caller = run->frame;
    outcome end = {0};
    run->frame = frame;
    const clb_status status = run_block(&end, run, body);
    run->frame = caller;
    *result = end.result;
    return status;
}

clb_status clbi_frame_of_text(const clbi_frame **out, clbi_run *run, const clb_expr *e,
                              const clbi_value *arguments)
{
    clbi_frame *frame;
    CLB_TRY(CLBI_TAKE(frame, &run->arena, 1));
    CLB_TRY(CLBI_TAKE(frame->variables, &run->arena, (size_t)e->scope.nvariables));
    frame->text = e;
    frame->scope = &e->scope;
    *out = frame;
    for (size_t i = 0; i < e->nparameters; i++) {
        clbi_object *variable = &frame->variables[e->parameters[i].variable->index];
        CLB_TRY(clbi_tensor_object(variable, run, &arguments[i]));
        variable->is_number = arguments[i].is_weak;
    }
    return CLB_OK;
}
