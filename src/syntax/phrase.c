/* Turns what was parsed into nodes and list items, or says why it cannot be one. */
#include "base/memory.h"
#include "syntax/parser.h"

clb_status clbi_phrase_list_push(clbi_phrase_list *list, clbi_word name, const clbi_phrase *phrase)
{
    const clbi_named_phrase entry = {name, *phrase};
    CLB_TRY(CLBI_RESERVE(list->entries, list->capacity, list->count + 1));
    list->entries[list->count++] = entry;
    return CLB_OK;
}

clb_status clbi_phrase_tuple(clbi_phrase *out, clbi_parser *p, size_t first, size_t end)
{
    *out = (clbi_phrase){
        .kind = CLBI_PHRASE_TUPLE, .at = out->at, .first = p->elements.count, .count = end - first};
    for (size_t i = first; i < end; i++) {
        const clbi_named_phrase *element = &p->pending.entries[i];
        CLB_TRY(clbi_phrase_list_push(&p->elements, element->name, &element->phrase));
    }
    return CLB_OK;
}

size_t clbi_phrase_length(const clbi_phrase *phrase)
{
    return phrase->kind == CLBI_PHRASE_TUPLE ? phrase->count : 1;
}

const clbi_phrase *clbi_phrase_element(const clbi_parser *p, const clbi_phrase *phrase,
                                       size_t index)
{
    return phrase->kind == CLBI_PHRASE_TUPLE ? &p->elements.entries[phrase->first + index].phrase
                                             : phrase;
}

clb_status clbi_phrase_mismatch(const clbi_parser *p, const clbi_phrase *phrase,
                                const char *expected)
{
    static const char *const kinds[] = {
        [CLBI_PHRASE_ABSENT] = "nothing",
        [CLBI_PHRASE_NONE] = "None",
        [CLBI_PHRASE_NUMBER] = "an integer",
        [CLBI_PHRASE_NODE] = "a value that is known only at run time",
        [CLBI_PHRASE_STRING] = "this string",
        [CLBI_PHRASE_DTYPE] = "a dtype",
        [CLBI_PHRASE_ELLIPSIS] = "'...'",
        [CLBI_PHRASE_TUPLE] = "a list",
    };
    const char *found = kinds[phrase->kind];
    if (phrase->kind == CLBI_PHRASE_NUMBER && phrase->number.kind == CLB_OPERAND_FLOAT)
        found = "a float";
    if (phrase->kind == CLBI_PHRASE_NUMBER && phrase->number.kind == CLB_OPERAND_BOOL)
        found = "a bool";
    return CLBI_SYNTAX_ERROR(p, phrase->at, "expected %s, not %s", expected, found);
}

static clb_status add_node(int *index, clbi_parser *p, const char *at, const clbi_expr_node *node)
{
    clb_expr *e = p->e;
    if (e->nnodes == CLBI_MAX_NODES)
        return CLBI_LIMIT_ERROR(p, at, "an expression can have at most %d operations and numbers",
                                CLBI_MAX_NODES);
    CLB_TRY(CLBI_RESERVE(e->nodes, p->node_capacity, e->nnodes + 1));
    *index = (int)e->nnodes;
    e->nodes[e->nnodes++] = *node;
    return CLB_OK;
}

static clb_status add_number(int *index, clbi_parser *p, const char *at, clb_operand number)
{
    const clbi_expr_node node = {.syntax = CLBI_SYNTAX_NUMBER, .number = number};
    return add_node(index, p, at, &node);
}

clb_status clbi_phrase_to_node(int *node, clbi_parser *p, const clbi_phrase *phrase)
{
    if (phrase->kind == CLBI_PHRASE_NUMBER)
        return add_number(node, p, phrase->at, phrase->number);
    *node = phrase->code;
    return phrase->kind == CLBI_PHRASE_NODE
               ? CLB_OK
               : clbi_phrase_mismatch(p, phrase, "a tensor or a number");
}

clb_status clbi_phrase_to_integer(int64_t *value, const clbi_parser *p, const clbi_phrase *phrase)
{
    /* An integer past INT64_MAX becomes INT64_MAX, which is just as much out of range. */
    *value = phrase->number.kind == CLB_OPERAND_INT ? phrase->number.as.i : INT64_MAX;
    if (phrase->number.kind != CLB_OPERAND_INT && phrase->number.kind != CLB_OPERAND_UINT)
        return clbi_phrase_mismatch(p, phrase, "a literal integer");
    return CLB_OK;
}

clb_status clbi_phrase_to_name(clbi_name *name, const clbi_parser *p, const clbi_phrase *phrase)
{
    *name = 0;
    if (phrase->kind != CLBI_PHRASE_STRING)
        return clbi_phrase_mismatch(p, phrase, "a dimension's name in quotes");
    /* A long name is cut to one byte over the limit, so that interning still refuses it. */
    char text[CLBI_MAX_NAME_BYTES + 2] = "";
    const size_t length = (size_t)phrase->string.length;
    memcpy(text, phrase->string.text, length < sizeof text ? length : sizeof text - 1);
    const clb_status status = clbi_name_intern(name, text);
    if (status != CLB_OK)
        clbi_lexer_locate_error(&p->lexer, phrase->at);
    return status == CLB_ERROR_ARGUMENT ? CLB_ERROR_SYNTAX : status;
}

clb_status clbi_phrase_negate(clbi_phrase *out, clbi_parser *p, const clbi_phrase *phrase)
{
    const clb_operand number = phrase->number;
    const uint64_t sign_bit = UINT64_C(1) << 63;
    clb_operand negated = clb_operand_none();
    if (number.kind == CLB_OPERAND_FLOAT)
        negated = clb_operand_float(-number.as.f);
    else if (number.kind == CLB_OPERAND_BOOL)
        negated = clb_operand_int(-(int64_t)number.as.b);
    else if (number.kind == CLB_OPERAND_INT)
        negated =
            number.as.i == INT64_MIN ? clb_operand_uint(sign_bit) : clb_operand_int(-number.as.i);
    else if (number.kind == CLB_OPERAND_UINT && number.as.u == sign_bit)
        negated = clb_operand_int(INT64_MIN);
    else if (number.kind == CLB_OPERAND_UINT)
        return CLBI_SYNTAX_ERROR(p, out->at,
                                 "this integer does not fit 64 bits; write it as a float");

    if (phrase->kind == CLBI_PHRASE_NUMBER)
        out->kind = CLBI_PHRASE_NUMBER;
    else
        CLB_TRY(clbi_node_emit_op(out, p, CLB_OP_NEG, phrase));
    out->number = negated;
    return CLB_OK;
}

clb_status clbi_node_add_item(clbi_expr_node *node, clbi_parser *p, clbi_item item)
{
    clb_expr *e = p->e;
    CLB_TRY(CLBI_RESERVE(e->items, p->item_capacity, e->nitems + 1));
    if (node->nitems++ == 0)
        node->first_item = e->nitems;
    e->items[e->nitems++] = item;
    return CLB_OK;
}

clb_status clbi_node_emit(clbi_phrase *out, clbi_parser *p, clbi_expr_node node, int count,
                          int required, const clbi_phrase *operands)
{
    node.noperands = count;
    for (int i = 0; i < count; i++) {
        if (i < required || clbi_phrase_is_given(&operands[i]))
            CLB_TRY(clbi_phrase_to_node(&node.operands[i], p, &operands[i]));
        else
            CLB_TRY(add_number(&node.operands[i], p, out->at, clb_operand_none()));
    }
    *out = (clbi_phrase){.kind = CLBI_PHRASE_NODE, .at = out->at};
    return add_node(&out->code, p, out->at, &node);
}

clb_status clbi_node_emit_op(clbi_phrase *out, clbi_parser *p, clbi_op op,
                             const clbi_phrase *operands)
{
    const clbi_expr_node node = {.syntax = CLBI_SYNTAX_OP, .code = op};
    return clbi_node_emit(out, p, node, clbi_op_arity(op), clbi_op_get(op)->required, operands);
}
