/* Python's expression grammar, by recursive descent. Chains of operators, methods and subscripts
 * are loops, so only nesting recurses, and CLBI_MAX_NESTING bounds that. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "syntax/parser.h"
#include "syntax/view_codes.h"

enum {
    MATMUL = -1, /* in place of an op */
    LONGEST_LIST = CLBI_MAX_RESULTS
};

typedef enum precedence { COMPARISON, OR, XOR, AND, SHIFT, SUM, PRODUCT } precedence;

typedef struct infix {
    const char *symbol;
    precedence level;
    clbi_op op;
} infix;

// clang-format off
static const infix infixes[] = {
    {"+", SUM, CLB_OP_ADD}, {"-", SUM, CLB_OP_SUB},
    {"*", PRODUCT, CLB_OP_MUL}, {"/", PRODUCT, CLB_OP_DIV}, {"//", PRODUCT, CLB_OP_FLOOR_DIVIDE},
    {"%", PRODUCT, CLB_OP_REMAINDER}, {"@", PRODUCT, MATMUL},
    {"<<", SHIFT, CLB_OP_BITWISE_LEFT_SHIFT}, {">>", SHIFT, CLB_OP_BITWISE_RIGHT_SHIFT},
    {"&", AND, CLB_OP_BITWISE_AND}, {"^", XOR, CLB_OP_BITWISE_XOR}, {"|", OR, CLB_OP_BITWISE_OR},
    {"==", COMPARISON, CLB_OP_EQ}, {"!=", COMPARISON, CLB_OP_NE}, {"<", COMPARISON, CLB_OP_LT},
    {"<=", COMPARISON, CLB_OP_LE}, {">", COMPARISON, CLB_OP_GT}, {">=", COMPARISON, CLB_OP_GE},
};
// clang-format on

static const clbi_word unnamed = {"", 0};

static bool at(const clbi_parser *p, const char *symbol)
{
    return clbi_lexer_at(&p->lexer, symbol);
}

static clb_status advance(clbi_parser *p)
{
    return clbi_lexer_advance(&p->lexer);
}

clb_status clbi_parse_unexpected(const clbi_parser *p, const char *expected)
{
    const clbi_word found = p->lexer.word;
    if (p->lexer.kind == CLBI_TOKEN_END)
        return CLBI_SYNTAX_ERROR(p, found.text, "expected %s, but the text ends", expected);
    return CLBI_SYNTAX_ERROR(p, found.text, "expected %s, not '%.*s'%s", expected, CLBI_SHOW(found),
                             clbi_word_advice(found));
}

/* Consumes a token that nests what follows it. The caller undoes `depth` afterwards. */
static clb_status descend(clbi_parser *p)
{
    if (++p->depth > CLBI_MAX_NESTING)
        return CLBI_LIMIT_ERROR(p, p->lexer.word.text, "an expression can nest at most %d deep",
                                CLBI_MAX_NESTING);
    return advance(p);
}

static clb_status close_bracket(clbi_parser *p, const char *closer)
{
    if (!at(p, closer))
        return clbi_parse_unexpected(p, *closer == ')' ? "',' or ')'" : "',' or ']'");
    p->depth--;
    return advance(p);
}

clb_status clbi_parse_keyword(clbi_word *name, clbi_parser *p)
{
    *name = unnamed;
    if (p->lexer.kind != CLBI_TOKEN_NAME)
        return CLB_OK;
    clbi_lexer ahead = p->lexer;
    CLB_TRY(clbi_lexer_advance(&ahead));
    if (!clbi_lexer_at(&ahead, "="))
        return CLB_OK;
    *name = p->lexer.word;
    p->lexer = ahead;
    return advance(p);
}

static bool at_closer(const clbi_parser *p, const char *closer)
{
    return closer ? at(p, closer) : p->lexer.kind == CLBI_TOKEN_END || at(p, ";");
}

/* Pushes phrases that commas part onto the pending stack. A comma may also follow the last. */
static clb_status push_list(bool *saw_comma, clbi_parser *p, const char *closer, bool has_keywords)
{
    *saw_comma = false;
    for (int count = 0; !at_closer(p, closer); count++) {
        if (count == LONGEST_LIST)
            return CLBI_LIMIT_ERROR(p, p->lexer.word.text,
                                    "a list of results or arguments can have at most %d entries",
                                    LONGEST_LIST);
        clbi_word keyword = unnamed;
        clbi_phrase phrase;
        if (has_keywords)
            CLB_TRY(clbi_parse_keyword(&keyword, p));
        CLB_TRY(clbi_parse_expression(&phrase, p));
        CLB_TRY(clbi_phrase_list_push(&p->pending, keyword, &phrase));
        if (!at(p, ","))
            break;
        *saw_comma = true;
        CLB_TRY(advance(p));
    }
    return CLB_OK;
}

clb_status clbi_parse_sequence(clbi_phrase *out, clbi_parser *p, const char *closer)
{
    if (!closer && at_closer(p, closer))
        return clbi_parse_unexpected(p, "a value");
    const size_t first = p->pending.count;
    bool saw_comma;
    out->at = p->lexer.word.text;
    CLB_TRY(push_list(&saw_comma, p, closer, false));
    if (p->pending.count == first + 1 && !saw_comma && (!closer || *closer != ']'))
        *out = p->pending.entries[first].phrase;
    else
        CLB_TRY(clbi_phrase_tuple(out, p, first, p->pending.count));
    p->pending.count = first;
    return CLB_OK;
}

/* At the opening bracket. For a method, *out comes in as the subject. */
static clb_status parse_call(clbi_phrase *out, clbi_parser *p, clbi_module module, clbi_word name,
                             bool is_method)
{
    const size_t first = p->pending.count;
    bool saw_comma;
    if (is_method)
        CLB_TRY(clbi_phrase_list_push(&p->pending, unnamed, out));
    CLB_TRY(descend(p));
    CLB_TRY(push_list(&saw_comma, p, ")", true));
    CLB_TRY(close_bracket(p, ")"));
    CLB_TRY(clbi_invoke(out, p, module, name, first, is_method));
    p->pending.count = first;
    return CLB_OK;
}

/* At a dot, or at the first name of a path. */
static clb_status read_name(clbi_word *name, clbi_parser *p)
{
    if (at(p, "."))
        CLB_TRY(advance(p));
    *name = p->lexer.word;
    return p->lexer.kind == CLBI_TOKEN_NAME ? advance(p) : clbi_parse_unexpected(p, "a name");
}

/* A variable, a constant or a call, after any modules. */
static clb_status parse_path(clbi_phrase *out, clbi_parser *p)
{
    clbi_word name;
    CLB_TRY(read_name(&name, p));
    clbi_module module = CLBI_MODULE_NONE;
    const bool is_variable = at(p, ".") && clbi_variable_find(p, name);
    while (!is_variable && at(p, ".") && clbi_module_find(name, module) != CLBI_MODULE_NONE) {
        module = clbi_module_find(name, module);
        CLB_TRY(read_name(&name, p));
    }
    if (!at(p, "("))
        return clbi_name_lookup(out, p, module, name);
    return parse_call(out, p, module, name, false);
}

static clb_status parse_atom(clbi_phrase *out, clbi_parser *p)
{
    const clbi_word word = p->lexer.word;
    *out = (clbi_phrase){.kind = CLBI_PHRASE_ELLIPSIS, .at = word.text};
    if (p->lexer.kind == CLBI_TOKEN_NAME)
        return parse_path(out, p);
    if (at(p, "(") || at(p, "[")) {
        const char *closer = at(p, "(") ? ")" : "]";
        CLB_TRY(descend(p));
        CLB_TRY(clbi_parse_sequence(out, p, closer));
        return close_bracket(p, closer);
    }
    if (p->lexer.kind == CLBI_TOKEN_NUMBER) {
        out->kind = CLBI_PHRASE_NUMBER;
        out->number = p->lexer.number;
    } else if (p->lexer.kind == CLBI_TOKEN_STRING) {
        out->kind = CLBI_PHRASE_STRING;
        out->string = (clbi_word){word.text + 1, word.length - 2};
    } else if (!at(p, "...")) {
        return clbi_parse_unexpected(p, "a value");
    }
    return advance(p);
}

static clb_status parse_member(clbi_phrase *subject, clbi_parser *p)
{
    clbi_word name;
    CLB_TRY(read_name(&name, p));
    if (at(p, "("))
        return parse_call(subject, p, CLBI_MODULE_NONE, name, true);
    clbi_expr_node node = {.syntax = CLBI_SYNTAX_VIEW, .code = CLBI_VIEW_REVERSE_DIMS};
    if (clbi_word_is(name, "mT"))
        node.code = CLBI_VIEW_MATRIX_T;
    else if (!clbi_word_is(name, "T"))
        return CLBI_SYNTAX_ERROR(p, name.text, "unknown attribute '%.*s'%s", CLBI_SHOW(name),
                                 *clbi_word_advice(name)
                                     ? clbi_word_advice(name)
                                     : "; there are T, mT, and methods with ()");
    return clbi_node_emit(subject, p, node, 1, 1, subject);
}

/* One part of a slice, which may be left out. */
static clb_status push_bound(clbi_parser *p)
{
    clbi_phrase bound = {.kind = CLBI_PHRASE_ABSENT, .at = p->lexer.word.text};
    if (!at(p, ":") && !at(p, ",") && !at(p, "]"))
        CLB_TRY(clbi_parse_expression(&bound, p));
    return clbi_phrase_list_push(&p->pending, unnamed, &bound);
}

static clb_status read_slice(clbi_subscript *item, const clbi_parser *p,
                             const clbi_named_phrase *parts, size_t count)
{
    *item = (clbi_subscript){.kind = CLBI_RANGE, .step = 1};
    if (count == 3 && clbi_phrase_is_given(&parts[2].phrase))
        CLB_TRY(clbi_phrase_to_integer(&item->step, p, &parts[2].phrase));
    if (item->step == 0)
        return CLBI_SYNTAX_ERROR(p, parts[2].phrase.at, "the step of a slice cannot be 0");
    item->start = item->step > 0 ? INT64_MIN : INT64_MAX;
    item->stop = item->step > 0 ? INT64_MAX : INT64_MIN;
    if (clbi_phrase_is_given(&parts[0].phrase))
        CLB_TRY(clbi_phrase_to_integer(&item->start, p, &parts[0].phrase));
    if (clbi_phrase_is_given(&parts[1].phrase))
        CLB_TRY(clbi_phrase_to_integer(&item->stop, p, &parts[1].phrase));
    return CLB_OK;
}

static clb_status read_index(clbi_subscript *item, const clbi_parser *p, const clbi_phrase *phrase)
{
    *item = (clbi_subscript){.kind = CLBI_AT};
    if (phrase->kind == CLBI_PHRASE_NONE)
        item->kind = CLBI_NEW_AXIS;
    else if (phrase->kind == CLBI_PHRASE_ELLIPSIS)
        item->kind = CLBI_ELLIPSIS;
    else if (phrase->number.kind == CLB_OPERAND_NONE)
        return clbi_phrase_mismatch(p, phrase, "a literal integer, a slice, None or '...'");
    else
        return clbi_phrase_to_integer(&item->start, p, phrase);
    return CLB_OK;
}

/* Leaves the item's members on the pending stack. A node's list must be added in one run, and the
 * items that are still to be parsed may add lists of their own. */
static clb_status push_subscript_item(clbi_parser *p)
{
    const size_t first = p->pending.count;
    CLB_TRY(push_bound(p));
    while (at(p, ":") && p->pending.count < first + 3) {
        CLB_TRY(advance(p));
        CLB_TRY(push_bound(p));
    }
    const clbi_named_phrase *parts = &p->pending.entries[first];
    const size_t count = p->pending.count - first;
    clbi_subscript item;
    CLB_TRY(count == 1 ? read_index(&item, p, &parts->phrase) : read_slice(&item, p, parts, count));
    p->pending.count = first;
    const int64_t members[CLBI_ITEMS_PER_SUBSCRIPT] = {item.kind, item.start, item.stop, item.step};
    for (size_t i = 0; i < CLBI_COUNT(members); i++) {
        const clbi_phrase member = {.kind = CLBI_PHRASE_NUMBER,
                                    .number = clb_operand_int(members[i])};
        CLB_TRY(clbi_phrase_list_push(&p->pending, unnamed, &member));
    }
    return CLB_OK;
}

static clb_status parse_subscript(clbi_phrase *subject, clbi_parser *p)
{
    const size_t first = p->pending.count;
    CLB_TRY(descend(p));
    for (int count = 0; count == 0 || !at(p, "]"); count++) {
        if (count == CLBI_MAX_SUBSCRIPTS)
            return CLBI_LIMIT_ERROR(p, p->lexer.word.text,
                                    "a subscript can have at most %d entries", CLBI_MAX_SUBSCRIPTS);
        CLB_TRY(push_subscript_item(p));
        if (!at(p, ","))
            break;
        CLB_TRY(advance(p));
    }
    CLB_TRY(close_bracket(p, "]"));
    clbi_expr_node node = {.syntax = CLBI_SYNTAX_VIEW, .code = CLBI_VIEW_SUBSCRIPT};
    for (size_t i = first; i < p->pending.count; i++)
        CLB_TRY(clbi_node_add_item(&node, p,
                                   (clbi_item){.value = p->pending.entries[i].phrase.number.as.i}));
    p->pending.count = first;
    return clbi_node_emit(subject, p, node, 1, 1, subject);
}

static clb_status parse_primary(clbi_phrase *out, clbi_parser *p)
{
    const char *start = p->lexer.word.text;
    CLB_TRY(parse_atom(out, p));
    out->at = start;
    while (at(p, ".") || at(p, "["))
        CLB_TRY(at(p, ".") ? parse_member(out, p) : parse_subscript(out, p));
    return CLB_OK;
}

/* The value of + - * on two integers, for where a size is wanted; None if there is no such value.
 */
static clb_operand integer_value(clbi_op op, clb_operand a, clb_operand b)
{
    int64_t value = 0;
    bool known = a.kind == CLB_OPERAND_INT && b.kind == CLB_OPERAND_INT;
    if (op == CLB_OP_MUL)
        known = known && clbi_checked_mul(&value, a.as.i, b.as.i);
    else if (op == CLB_OP_SUB)
        known = known && b.as.i != INT64_MIN && clbi_checked_add(&value, a.as.i, -b.as.i);
    else
        known = known && op == CLB_OP_ADD && clbi_checked_add(&value, a.as.i, b.as.i);
    return known ? clb_operand_int(value) : clb_operand_none();
}

static clb_status combine(clbi_phrase *left, clbi_parser *p, clbi_op op, const clbi_phrase *right)
{
    const clbi_phrase operands[] = {*left, *right};
    if (op == MATMUL)
        return clbi_node_emit(left, p, (clbi_expr_node){.syntax = CLBI_SYNTAX_MATMUL}, 2, 2,
                              operands);
    CLB_TRY(clbi_node_emit_op(left, p, op, operands));
    left->number = integer_value(op, operands[0].number, operands[1].number);
    return CLB_OK;
}

static clb_status apply_prefix(clbi_phrase *out, clbi_parser *p, const char *sign,
                               const clbi_phrase *operand)
{
    *out = *operand;
    out->at = sign;
    if (*sign == '-')
        return clbi_phrase_negate(out, p, operand);
    clbi_expr_node node = {.syntax = CLBI_SYNTAX_OP,
                           .code = CLB_OP_BITWISE_NOT,
                           .on_numbers = CLBI_ON_NUMBERS_NO_BOOLS};
    if (*sign == '~')
        return clbi_node_emit(out, p, node, 1, 1, operand);

    /* A plus changes nothing but a plain bool, which Python turns into an integer. */
    if (operand->number.kind >= CLB_OPERAND_INT)
        return CLB_OK;
    node.code = CLB_OP_COPY;
    return clbi_node_emit(out, p, node, 2, 2, (const clbi_phrase[]){*operand, *operand});
}

/* `**` binds tighter than a sign on its left and looser than one on its right: -2**-1 is -(2**-1).
 */
static clb_status parse_unary(clbi_phrase *out, clbi_parser *p)
{
    const char *start = p->lexer.word.text;
    const bool has_prefix = at(p, "-") || at(p, "+") || at(p, "~");
    if (!has_prefix) {
        CLB_TRY(parse_primary(out, p));
        if (!at(p, "**"))
            return CLB_OK;
    }
    clbi_phrase operand;
    CLB_TRY(descend(p));
    CLB_TRY(parse_unary(&operand, p));
    p->depth--;
    return has_prefix ? apply_prefix(out, p, start, &operand)
                      : combine(out, p, CLB_OP_POW, &operand);
}

static const infix *infix_at(const clbi_parser *p)
{
    for (size_t i = 0; i < CLBI_COUNT(infixes); i++)
        if (at(p, infixes[i].symbol))
            return &infixes[i];
    return NULL;
}

static clb_status parse_infix(clbi_phrase *out, clbi_parser *p, int loosest)
{
    CLB_TRY(parse_unary(out, p));
    bool compared = false;
    for (const infix *next = infix_at(p); next && (int)next->level >= loosest; next = infix_at(p)) {
        if (compared)
            return CLBI_SYNTAX_ERROR(p, p->lexer.word.text,
                                     "comparisons cannot be chained; write (a < b) & (b < c)");
        compared = next->level == COMPARISON;
        clbi_phrase right;
        CLB_TRY(advance(p));
        CLB_TRY(parse_infix(&right, p, (int)next->level + 1));
        CLB_TRY(combine(out, p, next->op, &right));
    }
    return CLB_OK;
}

clb_status clbi_parse_expression(clbi_phrase *out, clbi_parser *p)
{
    return parse_infix(out, p, COMPARISON);
}
