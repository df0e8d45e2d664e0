/* Turns what was parsed into nodes and list items, or says why it cannot be one. */
#include "base/memory.h"
#include "syntax/parser.h"

clb_status clbi_term_list_push(clbi_term_list *list, clbi_word name, const clbi_term *term)
{
    const clbi_named_term entry = {name, *term};
    CLB_TRY(CLBI_RESERVE(list->entries, list->capacity, list->count + 1));
    list->entries[list->count++] = entry;
    return CLB_OK;
}

clb_status clbi_term_tuple(clbi_term *out, clbi_parser *p, size_t first, size_t end)
{
    *out = (clbi_term){
        .kind = CLBI_TERM_TUPLE, .at = out->at, .first = p->elements.count, .count = end - first};
    for (size_t i = first; i < end; i++) {
        const clbi_named_term *element = &p->pending.entries[i];
        CLB_TRY(clbi_term_list_push(&p->elements, element->name, &element->term));
    }
    return CLB_OK;
}

size_t clbi_term_length(const clbi_term *term)
{
    return term->kind == CLBI_TERM_TUPLE ? term->count : 1;
}

const clbi_term *clbi_term_element(const clbi_parser *p, const clbi_term *term, size_t index)
{
    return term->kind == CLBI_TERM_TUPLE ? &p->elements.entries[term->first + index].term : term;
}

clb_status clbi_term_mismatch(const clbi_parser *p, const clbi_term *term, const char *expected)
{
    static const char *const kinds[] = {
        [CLBI_TERM_ABSENT] = "nothing",
        [CLBI_TERM_NONE] = "None",
        [CLBI_TERM_NUMBER] = "an integer",
        [CLBI_TERM_NODE] = "a value that is known only at run time",
        [CLBI_TERM_STRING] = "this string",
        [CLBI_TERM_DTYPE] = "a dtype",
        [CLBI_TERM_ELLIPSIS] = "'...'",
        [CLBI_TERM_TUPLE] = "a list",
    };
    const char *found = kinds[term->kind];
    if (term->kind == CLBI_TERM_NUMBER && term->number.kind == CLB_OPERAND_FLOAT)
        found = "a float";
    if (term->kind == CLBI_TERM_NUMBER && term->number.kind == CLB_OPERAND_BOOL)
        found = "a bool";
    return CLBI_SYNTAX_ERROR(p, term->at, "expected %s, not %s", expected, found);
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

clb_status clbi_term_to_node(int *node, clbi_parser *p, const clbi_term *term)
{
    if (term->kind == CLBI_TERM_NUMBER)
        return add_number(node, p, term->at, term->number);
    *node = term->code;
    return term->kind == CLBI_TERM_NODE ? CLB_OK
                                        : clbi_term_mismatch(p, term, "a tensor or a number");
}

clb_status clbi_term_to_integer(int64_t *value, const clbi_parser *p, const clbi_term *term)
{
    /* No size or index is that large, so clamping changes no outcome. */
    *value = term->number.kind == CLB_OPERAND_INT ? term->number.as.i : INT64_MAX;
    if (term->number.kind != CLB_OPERAND_INT && term->number.kind != CLB_OPERAND_UINT)
        return clbi_term_mismatch(p, term, "a literal integer");
    return CLB_OK;
}

clb_status clbi_term_to_name(clbi_name *name, const clbi_parser *p, const clbi_term *term)
{
    *name = 0;
    if (term->kind != CLBI_TERM_STRING)
        return clbi_term_mismatch(p, term, "a dimension's name in quotes");
    /* One byte more than a name can have is enough for interning to refuse a longer one. */
    char text[CLBI_MAX_NAME_BYTES + 2] = "";
    const size_t length = (size_t)term->string.length;
    memcpy(text, term->string.text, length < sizeof text ? length : sizeof text - 1);
    const clb_status status = clbi_name_intern(name, text);
    if (status != CLB_OK)
        clbi_lexer_locate_error(&p->lexer, term->at);
    return status == CLB_ERROR_ARGUMENT ? CLB_ERROR_SYNTAX : status;
}

clb_status clbi_term_negate(clbi_term *out, clbi_parser *p, const clbi_term *term)
{
    const clb_operand number = term->number;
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

    if (term->kind == CLBI_TERM_NUMBER)
        out->kind = CLBI_TERM_NUMBER;
    else
        CLB_TRY(clbi_node_emit_op(out, p, CLB_OP_NEG, term));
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

clb_status clbi_node_emit(clbi_term *out, clbi_parser *p, clbi_expr_node node, int count,
                          int required, const clbi_term *operands)
{
    node.noperands = count;
    for (int i = 0; i < count; i++) {
        if (i < required || clbi_term_is_given(&operands[i]))
            CLB_TRY(clbi_term_to_node(&node.operands[i], p, &operands[i]));
        else
            CLB_TRY(add_number(&node.operands[i], p, out->at, clb_operand_none()));
    }
    *out = (clbi_term){.kind = CLBI_TERM_NODE, .at = out->at};
    return add_node(&out->code, p, out->at, &node);
}

clb_status clbi_node_emit_op(clbi_term *out, clbi_parser *p, clbi_op op, const clbi_term *operands)
{
    const clbi_expr_node node = {.syntax = CLBI_SYNTAX_OP, .code = op};
    return clbi_node_emit(out, p, node, clbi_op_arity(op), clbi_op_get(op)->required, operands);
}
