/* Values as text. A tensor has no values yet, so it shows its dtype and shape. */
#include "lang/interpreter/spelling.h"

#include "lang/interpreter/handle.h"

#include <inttypes.h>

static void spell_number(clbi_text *text, clb_operand number)
{
    const size_t start = text->length;
    if (number.kind == CLB_OPERAND_BOOL)
        clbi_text_add(text, number.as.b ? "True" : "False");
    else if (number.kind == CLB_OPERAND_INT)
        clbi_text_printf(text, "%" PRId64, number.as.i);
    else if (number.kind == CLB_OPERAND_UINT)
        clbi_text_printf(text, "%" PRIu64, number.as.u);
    else
        clbi_text_printf(text, "%.15g", number.as.f);
    if (number.kind != CLB_OPERAND_FLOAT || text->failed)
        return;
    char *comma = strchr(text->data + start, ','); /* the decimal point of some locales */
    if (comma)
        *comma = '.';
    if (!strpbrk(text->data + start, ".en"))
        clbi_text_add(text, ".0");
}

static void spell_tensor(clbi_text *text, const clbi_graph *graph, const clbi_value *value)
{
    const clbi_shape shape = clbi_value_shape(graph, value);
    clbi_text_printf(text, "a %s tensor of shape %s",
                     clb_dtype_name(graph->nodes[value->node].dtype),
                     clbi_shape_spell(&shape).text);
}

static clb_status spell(clbi_text *text, clbi_run *run, const clbi_object *object, bool quotes);

static clb_status spell_items(clbi_text *text, clbi_run *run, const clbi_object *object)
{
    const clbi_sequence *sequence = object->sequence;
    const bool is_list = object->type == CLBI_LIST;
    CLB_TRY(clbi_enter(run));
    clbi_text_add(text, is_list ? "[" : object->type == CLBI_SLICE ? "slice(" : "(");
    for (size_t i = 0; i < sequence->count; i++) {
        clbi_text_add(text, i ? ", " : "");
        CLB_TRY(spell(text, run, &sequence->items[i], true));
    }
    clbi_text_add(text, is_list ? "]" : sequence->count == 1 ? ",)" : ")");
    run->depth--;
    return CLB_OK;
}

static clb_status spell(clbi_text *text, clbi_run *run, const clbi_object *object, bool quotes)
{
    /* The caller refuses a string that has grown too long. */
    if (text->length > CLBI_MAX_ITEMS)
        return CLB_OK;
    if (clbi_is_sequence(object) || object->type == CLBI_SLICE)
        return spell_items(text, run, object);
    if (object->type == CLBI_NUMBER)
        spell_number(text, clbi_pin(run, object));
    else if (object->type == CLBI_TENSOR)
        spell_tensor(text, run->lowering.graph, &object->tensor->value);
    else if (object->type == CLBI_DTYPE)
        clbi_text_printf(text, "torch.%s", clb_dtype_name(object->dtype));
    else if (object->type == CLBI_STRING)
        clbi_text_printf(text, quotes ? "'%.*s'" : "%.*s", object->string.length,
                         object->string.text);
    else
        clbi_text_add(text, clbi_describe(object));
    return clbi_spend(run, 10);
}

static clb_status spell_all(clbi_object *out, clbi_text *text, clbi_run *run, size_t count,
                            const clbi_object *objects, clbi_word separator)
{
    for (size_t i = 0; i < count && text->length <= CLBI_MAX_ITEMS; i++) {
        clbi_text_append(text, separator.text, i ? (size_t)separator.length : 0);
        CLB_TRY(spell(text, run, &objects[i], false));
    }
    if (text->failed)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY, "out of host memory for a string");
    char *bytes;
    CLB_TRY(clbi_string_make(out, &bytes, run, text->length));
    if (text->length > 0)
        memcpy(bytes, text->data, text->length);
    return CLB_OK;
}

clb_status clbi_spell(clbi_object *out, clbi_run *run, size_t count, const clbi_object *objects,
                      clbi_word separator)
{
    clbi_text text = {0};
    const clb_status status = spell_all(out, &text, run, count, objects, separator);
    clbi_text_discard(&text);
    return status;
}
