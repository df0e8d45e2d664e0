/* Python's expression grammar, by recursive descent. Chains of operators, methods and subscripts
 * are loops, so only nesting recurses, and CLBI_MAX_NESTING bounds that. */
#include "base/memory.h"
#include "lang/syntax/parser.h"

typedef enum precedence { OR, XOR, AND, SHIFT, SUM, PRODUCT, POWER } precedence;

typedef struct infix {
    const char *symbol;
    int code;
    precedence level;
} infix;

// clang-format off
static const infix infixes[] = {
    {"+", CLB_OP_ADD, SUM}, {"-", CLB_OP_SUB, SUM},
    {"*", CLB_OP_MUL, PRODUCT}, {"/", CLB_OP_DIV, PRODUCT}, {"//", CLB_OP_FLOOR_DIVIDE, PRODUCT},
    {"%", CLB_OP_REMAINDER, PRODUCT}, {"@", CLBI_OPERATOR_MATMUL, PRODUCT},
    {"<<", CLB_OP_BITWISE_LEFT_SHIFT, SHIFT}, {">>", CLB_OP_BITWISE_RIGHT_SHIFT, SHIFT},
    {"&", CLB_OP_BITWISE_AND, AND}, {"^", CLB_OP_BITWISE_XOR, XOR}, {"|", CLB_OP_BITWISE_OR, OR},
    {"**", CLB_OP_POW, POWER},
};

static const struct {
    const char *token;
    int code;
} comparisons[] = {
    {"==", CLB_OP_EQ}, {"!=", CLB_OP_NE}, {"<", CLB_OP_LT}, {"<=", CLB_OP_LE}, {">", CLB_OP_GT},
    {">=", CLB_OP_GE}, {"is", CLBI_OPERATOR_IS}, {"in", CLBI_OPERATOR_IN},
    {"not", CLBI_OPERATOR_NOT_IN},
};
// clang-format on

typedef clb_status (*parse_rule)(clbi_ast **out, clbi_parser *p);

static clb_status parse_arithmetic(clbi_ast **out, clbi_parser *p);
static clb_status parse_disjunction(clbi_ast **out, clbi_parser *p);

static clb_status add_part(clbi_ast *parent, clbi_parser *p, parse_rule rule)
{
    clbi_ast *part;
    CLB_TRY(rule(&part, p));
    clbi_ast_append(parent, part);
    return CLB_OK;
}

/* Consumes an operator, and adds what follows it, which counts as nested. */
static clb_status add_nested(clbi_ast *parent, clbi_parser *p, parse_rule rule)
{
    CLB_TRY(clbi_descend(p));
    CLB_TRY(clbi_advance(p));
    CLB_TRY(add_part(parent, p, rule));
    p->depth--;
    return CLB_OK;
}

clb_status clbi_parse_part(clbi_ast *parent, clbi_parser *p)
{
    return add_part(parent, p, clbi_parse_expression);
}

/* Adds a link to *chain, which becomes a chain if it is none yet. */
static clb_status add_link(clbi_ast **link, clbi_ast **chain, clbi_parser *p, clbi_ast_kind kind)
{
    if ((*chain)->kind != CLBI_AST_CHAIN)
        CLB_TRY(clbi_ast_wrap(chain, p, CLBI_AST_CHAIN));
    return clbi_ast_add(link, p, *chain, kind);
}

/* Lists */

static clb_status open_bracket(clbi_parser *p)
{
    p->brackets++;
    CLB_TRY(clbi_descend(p));
    return clbi_advance(p);
}

static clb_status close_bracket(clbi_parser *p, const char *closer)
{
    if (!clbi_at(p, closer))
        return clbi_unexpected(p, *closer == ')'   ? "',' or ')'"
                                  : *closer == ']' ? "',' or ']'"
                                                   : "',' or '}'");
    p->brackets--;
    p->depth--;
    return clbi_advance(p);
}

static clb_status parse_starred(clbi_ast **out, clbi_parser *p)
{
    CLB_TRY(clbi_ast_add(out, p, NULL, CLBI_AST_STARRED));
    return add_nested(*out, p, parse_arithmetic);
}

static clb_status parse_item(clbi_ast **out, clbi_parser *p)
{
    return clbi_at(p, "*") ? parse_starred(out, p) : clbi_parse_expression(out, p);
}

static clb_status parse_target(clbi_ast **out, clbi_parser *p)
{
    return clbi_at(p, "*") ? parse_starred(out, p) : parse_arithmetic(out, p);
}

static bool at_end_of_list(const clbi_parser *p)
{
    return p->lexer.kind == CLBI_TOKEN_END || clbi_line_has_ended(p) ||
           clbi_word_among(p->lexer.word, ") ] } ; =") ||
           (clbi_at_keyword(p) && clbi_word_is(p->lexer.word, "in"));
}

/* Adds the items that follow commas. A comma may also follow the last. */
static clb_status add_further_items(clbi_ast *list, clbi_parser *p, parse_rule rule)
{
    while (clbi_continues_with(p, ",")) {
        CLB_TRY(clbi_advance(p));
        if (at_end_of_list(p))
            break;
        CLB_TRY(add_part(list, p, rule));
    }
    return CLB_OK;
}

/* One item without a comma is itself, and all else is a tuple. */
static clb_status parse_tuple(clbi_ast **out, clbi_parser *p, parse_rule rule)
{
    CLB_TRY(rule(out, p));
    if (!clbi_continues_with(p, ",") && (*out)->kind != CLBI_AST_STARRED)
        return CLB_OK;
    CLB_TRY(clbi_ast_wrap(out, p, CLBI_AST_TUPLE));
    return add_further_items(*out, p, rule);
}

clb_status clbi_parse_sequence(clbi_ast **out, clbi_parser *p)
{
    return parse_tuple(out, p, parse_item);
}

clb_status clbi_parse_loop_target(clbi_ast *loop, clbi_parser *p)
{
    clbi_ast *target;
    CLB_TRY(parse_tuple(&target, p, parse_target));
    CLB_TRY(clbi_check_target(p, target));
    clbi_ast_append(loop, target);
    return clbi_expect(p, "in");
}

/* If a `for` follows the item *out, replaces it with the generator that it starts. */
static clb_status parse_clauses(clbi_ast **out, clbi_parser *p)
{
    if (!clbi_continues_with(p, "for") || (*out)->kind == CLBI_AST_STARRED)
        return CLB_OK;
    CLB_TRY(clbi_ast_wrap(out, p, CLBI_AST_GENERATOR));
    const int depth = p->depth;
    while (clbi_continues_with(p, "for") || clbi_continues_with(p, "if")) {
        clbi_ast *clause = *out;
        if (clbi_continues_with(p, "for"))
            CLB_TRY(clbi_ast_add(&clause, p, *out, CLBI_AST_FOR));
        CLB_TRY(clbi_descend(p));
        CLB_TRY(clbi_advance(p));
        if (clause != *out)
            CLB_TRY(clbi_parse_loop_target(clause, p));
        CLB_TRY(add_part(clause, p, parse_disjunction));
    }
    p->depth = depth;
    return CLB_OK;
}

static clb_status parse_generator(clbi_ast **out, clbi_parser *p)
{
    CLB_TRY(parse_item(out, p));
    return parse_clauses(out, p);
}

static clb_status parse_parentheses(clbi_ast **out, clbi_parser *p)
{
    CLB_TRY(open_bracket(p));
    CLB_TRY(clbi_at(p, ")") ? clbi_ast_add(out, p, NULL, CLBI_AST_TUPLE)
                            : parse_tuple(out, p, parse_generator));
    return close_bracket(p, ")");
}

/* What lies between square brackets or braces: a list of items, or a comprehension. */
static clb_status parse_list(clbi_ast **out, clbi_parser *p, parse_rule rule, const char *closer)
{
    CLB_TRY(clbi_ast_add(out, p, NULL, CLBI_AST_LIST));
    CLB_TRY(open_bracket(p));
    if (clbi_at(p, closer))
        return close_bracket(p, closer);
    (*out)->at = p->lexer.word.text;
    clbi_ast *item;
    CLB_TRY(rule(&item, p));
    clbi_ast *first = item;
    CLB_TRY(parse_clauses(&first, p));
    if (first != item) {
        first->code = CLBI_USED_AT_ONCE;
        CLB_TRY(clbi_ast_wrap(&first, p, CLBI_AST_STARRED));
    }
    clbi_ast_append(*out, first);
    if (first == item)
        CLB_TRY(add_further_items(*out, p, rule));
    return close_bracket(p, closer);
}

/* `key: value` becomes a pair. `**other` becomes `*other.items()`. */
static clb_status parse_entry(clbi_ast **out, clbi_parser *p)
{
    clbi_ast *link;
    if (clbi_at(p, "**")) {
        CLB_TRY(clbi_advance(p));
        CLB_TRY(parse_arithmetic(out, p));
        CLB_TRY(add_link(&link, out, p, CLBI_AST_METHOD));
        link->word = clbi_word_of("items");
        link->at = (*out)->at;
        return clbi_ast_wrap(out, p, CLBI_AST_STARRED);
    }
    CLB_TRY(clbi_parse_expression(out, p));
    if (!clbi_at(p, ":"))
        return CLBI_SYNTAX_ERROR(p, (*out)->at, "the language has no sets; write a tuple");
    CLB_TRY(clbi_ast_wrap(out, p, CLBI_AST_TUPLE));
    return add_nested(*out, p, clbi_parse_expression);
}

/* Strings */

static clb_status add_pieces(clbi_ast *format, const char **c, clbi_parser *p, bool is_spec);

/* Adds the {value=!conversion:format} that opens at *c, and moves *c past it. */
static clb_status add_field(clbi_ast *format, const char **c, clbi_parser *p)
{
    const clbi_lexer outer = p->lexer;
    const char *end = outer.string.text + outer.string.length;
    clbi_ast *field;
    clbi_ast *spec;
    CLB_TRY(clbi_ast_add(&field, p, NULL, CLBI_AST_FIELD));
    p->lexer.word = (clbi_word){*c, 1};
    p->brackets++;
    CLB_TRY(add_nested(field, p, clbi_parse_sequence));
    p->brackets--;
    const char *rest = p->lexer.word.text;
    if (rest >= end)
        return clbi_unexpected(p, "'}'");
    p->lexer = outer;
    if (*rest == '=') {
        rest += 1 + strspn(rest + 1, " ");
        CLB_TRY(clbi_add_text(format, p, *c + 1, rest));
        field->code = *rest == '}' ? 'r' : 0;
    }
    if (*rest == '!' && rest + 1 < end && strchr("ars", rest[1])) {
        field->code = (unsigned char)rest[1];
        rest += 2;
    }
    clbi_ast_append(format, field);
    CLB_TRY(clbi_ast_add(&spec, p, field, CLBI_AST_FORMAT));
    if (*rest == ':') {
        rest++;
        CLB_TRY(clbi_descend(p));
        CLB_TRY(add_pieces(spec, &rest, p, true));
        p->depth--;
    }
    *c = rest + 1;
    return *rest == '}' ? CLB_OK : CLBI_SYNTAX_ERROR(p, rest, "expected '}' in this f-string");
}

/* Adds the text and the fields from *c to the end of the string, or of a field's format. */
static clb_status add_pieces(clbi_ast *format, const char **c, clbi_parser *p, bool is_spec)
{
    const bool has_fields = *p->lexer.word.text == 'f';
    const char *end = p->lexer.string.text + p->lexer.string.length;
    const char *text = *c;
    while (*c < end && !(is_spec && **c == '}')) {
        if (has_fields && !is_spec && (**c == '{' || **c == '}') && (*c)[1] == **c) {
            CLB_TRY(clbi_add_text(format, p, text, *c + 1));
            text = *c += 2;
        } else if (has_fields && **c == '{') {
            CLB_TRY(clbi_add_text(format, p, text, *c));
            CLB_TRY(add_field(format, c, p));
            text = *c;
        } else {
            ++*c;
        }
    }
    return clbi_add_text(format, p, text, *c);
}

static clb_status parse_strings(clbi_ast **out, clbi_parser *p)
{
    CLB_TRY(clbi_ast_add(out, p, NULL, CLBI_AST_FORMAT));
    do {
        const char *c = p->lexer.string.text;
        CLB_TRY(add_pieces(*out, &c, p, false));
        CLB_TRY(clbi_advance(p));
    } while (p->lexer.kind == CLBI_TOKEN_STRING && !clbi_line_has_ended(p));
    if ((*out)->first == (*out)->last)
        *out = (*out)->first;
    return CLB_OK;
}

/* Atoms, and the links that follow them */

static clb_status parse_atom(clbi_ast **out, clbi_parser *p)
{
    const clbi_lexer *lexer = &p->lexer;
    if (clbi_at(p, "["))
        return parse_list(out, p, parse_item, "]");
    if (clbi_at(p, "{")) {
        CLB_TRY(parse_list(out, p, parse_entry, "}"));
        return clbi_ast_wrap(out, p, CLBI_AST_DICT);
    }
    if (clbi_at(p, "("))
        return parse_parentheses(out, p);
    if (lexer->kind == CLBI_TOKEN_STRING)
        return parse_strings(out, p);
    CLB_TRY(clbi_ast_add(out, p, NULL, CLBI_AST_NUMBER));
    if (lexer->kind == CLBI_TOKEN_NUMBER) {
        (*out)->kind = lexer->is_imaginary ? CLBI_AST_IMAGINARY : CLBI_AST_NUMBER;
        (*out)->number = lexer->number;
    } else if (clbi_at(p, "...")) {
        (*out)->kind = CLBI_AST_ELLIPSIS;
    } else if (lexer->kind != CLBI_TOKEN_NAME || clbi_at_keyword(p)) {
        return clbi_unexpected(p, "a value");
    } else if (clbi_word_among(lexer->word, "True False")) {
        (*out)->number = clb_operand_bool(*lexer->word.text == 'T');
    } else if (!clbi_word_is(lexer->word, "None")) {
        (*out)->kind = CLBI_AST_NAME;
        (*out)->word = lexer->word;
    }
    return clbi_advance(p);
}

static clb_status parse_argument(clbi_ast **out, clbi_parser *p)
{
    clbi_lexer ahead = p->lexer;
    if (ahead.kind == CLBI_TOKEN_NAME)
        CLB_TRY(clbi_lexer_advance(&ahead));
    if (!clbi_at(p, "**") && (p->lexer.kind != CLBI_TOKEN_NAME || !clbi_lexer_at(&ahead, "=")))
        return parse_generator(out, p);
    CLB_TRY(clbi_ast_add(out, p, NULL, CLBI_AST_KEYWORD));
    (*out)->word = p->lexer.word;
    p->lexer = ahead;
    CLB_TRY(clbi_advance(p));
    return clbi_parse_part(*out, p);
}

static clb_status add_arguments(clbi_ast *call, clbi_parser *p)
{
    CLB_TRY(open_bracket(p));
    if (!clbi_at(p, ")")) {
        CLB_TRY(add_part(call, p, parse_argument));
        CLB_TRY(add_further_items(call, p, parse_argument));
    }
    CLBI_EACH_PART (part, call)
        if (part->kind == CLBI_AST_KEYWORD && part->next && part->next->kind != part->kind)
            return CLBI_SYNTAX_ERROR(p, part->next->at,
                                     "a positional argument cannot follow a keyword");
    return close_bracket(p, ")");
}

/* One part of a slice, which is None if it is left out. */
static clb_status parse_bound(clbi_ast **out, clbi_parser *p)
{
    if (clbi_word_among(p->lexer.word, ": , ]"))
        return clbi_ast_add(out, p, NULL, CLBI_AST_NUMBER);
    return clbi_parse_expression(out, p);
}

static clb_status parse_index(clbi_ast **out, clbi_parser *p)
{
    CLB_TRY(clbi_at(p, ":") ? parse_bound(out, p) : parse_item(out, p));
    if (!clbi_at(p, ":") || (*out)->kind == CLBI_AST_STARRED)
        return CLB_OK;
    CLB_TRY(clbi_ast_wrap(out, p, CLBI_AST_SLICE));
    for (int i = 0; i < 2; i++) {
        if (clbi_at(p, ":"))
            CLB_TRY(clbi_advance(p));
        else if (!clbi_word_among(p->lexer.word, ", ]"))
            return clbi_unexpected(p, "',' or ']'");
        CLB_TRY(add_part(*out, p, parse_bound));
    }
    return CLB_OK;
}

static clb_status add_subscript(clbi_ast **chain, clbi_parser *p)
{
    clbi_ast *link;
    clbi_ast *key;
    CLB_TRY(add_link(&link, chain, p, CLBI_AST_SUBSCRIPT));
    CLB_TRY(open_bracket(p));
    CLB_TRY(parse_tuple(&key, p, parse_index));
    clbi_ast_append(link, key);
    return close_bracket(p, "]");
}

static clb_status add_member(clbi_ast **chain, clbi_parser *p)
{
    clbi_ast *link;
    CLB_TRY(clbi_advance(p));
    CLB_TRY(add_link(&link, chain, p, CLBI_AST_ATTRIBUTE));
    CLB_TRY(clbi_read_name(&link->word, p));
    if (!clbi_continues_with(p, "("))
        return CLB_OK;
    link->kind = CLBI_AST_METHOD;
    return add_arguments(link, p);
}

static clb_status add_call(clbi_ast **chain, clbi_parser *p)
{
    const bool is_named = (*chain)->kind == CLBI_AST_NAME;
    clbi_ast *link;
    CLB_TRY(add_link(&link, chain, p, CLBI_AST_CALL));
    if (is_named)
        link->at = (*chain)->at;
    return add_arguments(link, p);
}

static clb_status parse_primary(clbi_ast **out, clbi_parser *p)
{
    CLB_TRY(parse_atom(out, p));
    for (;;) {
        if (clbi_continues_with(p, "."))
            CLB_TRY(add_member(out, p));
        else if (clbi_continues_with(p, "["))
            CLB_TRY(add_subscript(out, p));
        else if (clbi_continues_with(p, "("))
            CLB_TRY(add_call(out, p));
        else
            return CLB_OK;
    }
}

/* Operators */

/* A minus before a literal becomes part of it, as it must for the lowest integer. */
static clb_status absorb_sign(clbi_ast *prefix, const clbi_parser *p)
{
    const clb_operand number = prefix->first->number;
    const uint64_t sign_bit = UINT64_C(1) << 63;
    if (number.kind == CLB_OPERAND_FLOAT)
        prefix->number = clb_operand_float(-number.as.f);
    else if (number.kind == CLB_OPERAND_INT && number.as.i != INT64_MIN)
        prefix->number = clb_operand_int(-number.as.i);
    else if (number.kind == CLB_OPERAND_UINT && number.as.u == sign_bit)
        prefix->number = clb_operand_int(INT64_MIN);
    else if (number.kind == CLB_OPERAND_UINT)
        return CLBI_SYNTAX_ERROR(p, prefix->at,
                                 "this integer does not fit 64 bits; write it as a float");
    else
        return CLB_OK;
    prefix->kind = CLBI_AST_NUMBER;
    prefix->first = prefix->last = NULL;
    return CLB_OK;
}

/* `**` binds tighter than a sign on its left and looser than one on its right: -2**-1 is -(2**-1).
 */
static clb_status parse_unary(clbi_ast **out, clbi_parser *p)
{
    if (clbi_at(p, "-") || clbi_at(p, "+") || clbi_at(p, "~")) {
        CLB_TRY(clbi_ast_add(out, p, NULL, CLBI_AST_PREFIX));
        const char sign = *p->lexer.word.text;
        (*out)->code = sign == '-'   ? CLB_OP_NEG
                       : sign == '~' ? CLB_OP_BITWISE_NOT
                                     : CLBI_OPERATOR_PLUS;
        CLB_TRY(add_nested(*out, p, parse_unary));
        const bool is_literal = sign == '-' && (*out)->first->kind == CLBI_AST_NUMBER;
        return is_literal ? absorb_sign(*out, p) : CLB_OK;
    }
    CLB_TRY(parse_primary(out, p));
    if (!clbi_continues_with(p, "**"))
        return CLB_OK;
    clbi_ast *link;
    CLB_TRY(add_link(&link, out, p, CLBI_AST_OPERATOR));
    link->code = CLB_OP_POW;
    return add_nested(link, p, parse_unary);
}

static const infix *find_infix(const clbi_parser *p, clbi_word symbol)
{
    for (size_t i = 0; p->lexer.kind == CLBI_TOKEN_SYMBOL && i < CLBI_COUNT(infixes); i++)
        if (clbi_word_is(symbol, infixes[i].symbol))
            return clbi_line_has_ended(p) ? NULL : &infixes[i];
    return NULL;
}

bool clbi_at_update(int *code, const clbi_parser *p)
{
    const clbi_word word = p->lexer.word;
    if (word.length < 2 || word.text[word.length - 1] != '=')
        return false;
    const infix *found = find_infix(p, (clbi_word){word.text, word.length - 1});
    *code = found ? found->code : 0;
    return found != NULL;
}

static clb_status parse_infix(clbi_ast **out, clbi_parser *p, int loosest)
{
    CLB_TRY(parse_unary(out, p));
    for (const infix *next; (next = find_infix(p, p->lexer.word)) && (int)next->level >= loosest;) {
        clbi_ast *link;
        clbi_ast *right;
        CLB_TRY(add_link(&link, out, p, CLBI_AST_OPERATOR));
        link->code = next->code;
        CLB_TRY(clbi_advance(p));
        CLB_TRY(parse_infix(&right, p, (int)next->level + 1));
        clbi_ast_append(link, right);
    }
    return CLB_OK;
}

static clb_status parse_arithmetic(clbi_ast **out, clbi_parser *p)
{
    return parse_infix(out, p, OR);
}

static bool at_comparison(int *code, const clbi_parser *p)
{
    for (size_t i = 0; i < CLBI_COUNT(comparisons); i++) {
        *code = comparisons[i].code;
        if (clbi_continues_with(p, comparisons[i].token))
            return true;
    }
    return false;
}

static clb_status parse_comparison(clbi_ast **out, clbi_parser *p)
{
    if (clbi_lexer_at_name(&p->lexer, "not") && clbi_at_keyword(p)) {
        CLB_TRY(clbi_ast_add(out, p, NULL, CLBI_AST_PREFIX));
        (*out)->code = CLBI_OPERATOR_NOT;
        return add_nested(*out, p, parse_comparison);
    }
    CLB_TRY(parse_arithmetic(out, p));
    int code;
    if (at_comparison(&code, p))
        CLB_TRY(clbi_ast_wrap(out, p, CLBI_AST_COMPARISON));
    while (at_comparison(&code, p)) {
        clbi_ast *link;
        CLB_TRY(clbi_ast_add(&link, p, *out, CLBI_AST_OPERATOR));
        CLB_TRY(clbi_advance(p));
        const bool is_not =
            code == CLBI_OPERATOR_IS && clbi_lexer_at_name(&p->lexer, "not") && clbi_at_keyword(p);
        if (is_not || code == CLBI_OPERATOR_NOT_IN)
            CLB_TRY(clbi_expect(p, is_not ? "not" : "in"));
        link->code = is_not ? CLBI_OPERATOR_IS_NOT : code;
        CLB_TRY(add_part(link, p, parse_arithmetic));
    }
    return CLB_OK;
}

/* If `word` follows *out, joins that with the values after each such word. */
static clb_status join(clbi_ast **out, clbi_parser *p, const char *word, clbi_ast_kind kind,
                       parse_rule rule)
{
    if (clbi_continues_with(p, word))
        CLB_TRY(clbi_ast_wrap(out, p, kind));
    while (clbi_continues_with(p, word)) {
        CLB_TRY(clbi_advance(p));
        CLB_TRY(add_part(*out, p, rule));
    }
    return CLB_OK;
}

static clb_status parse_conjunction(clbi_ast **out, clbi_parser *p)
{
    CLB_TRY(parse_comparison(out, p));
    return join(out, p, "and", CLBI_AST_AND, parse_comparison);
}

static clb_status parse_disjunction(clbi_ast **out, clbi_parser *p)
{
    CLB_TRY(parse_conjunction(out, p));
    return join(out, p, "or", CLBI_AST_OR, parse_conjunction);
}

/* Functions */

clb_status clbi_skip_annotation(clbi_parser *p, const char *symbol)
{
    clbi_ast *ignored;
    if (!clbi_continues_with(p, symbol))
        return CLB_OK;
    CLB_TRY(clbi_advance(p));
    return clbi_parse_expression(&ignored, p);
}

static clb_status add_parameter(clbi_ast *def, clbi_parser *p, clbi_passing passing,
                                const char *closer)
{
    clbi_ast *parameter;
    CLB_TRY(clbi_ast_add(&parameter, p, def, CLBI_AST_PARAMETER));
    parameter->code = (int)passing;
    CLB_TRY(clbi_read_name(&parameter->word, p));
    if (!clbi_at(p, closer))
        CLB_TRY(clbi_skip_annotation(p, ":"));
    if (clbi_at(p, "=") && !clbi_gathers(parameter))
        CLB_TRY(add_nested(parameter, p, clbi_parse_expression));
    return CLB_OK;
}

clb_status clbi_parse_parameters(clbi_ast *def, clbi_parser *p, const char *closer)
{
    clbi_passing passing = CLBI_BY_EITHER;
    for (int count = 0; !clbi_at(p, closer); count++) {
        if (count == CLBI_MAX_PARAMETERS)
            return CLBI_FAIL_AT(&p->lexer, p->lexer.word.text, CLB_ERROR_LIMIT,
                                "a def can have at most %d parameters", CLBI_MAX_PARAMETERS);
        if (def->last && def->last->code == CLBI_BY_GATHERING_KEYWORDS)
            return CLBI_SYNTAX_ERROR(p, p->lexer.word.text, "no parameter can follow one with **");
        if (clbi_at(p, "**")) {
            CLB_TRY(clbi_advance(p));
            CLB_TRY(add_parameter(def, p, CLBI_BY_GATHERING_KEYWORDS, closer));
        } else if (clbi_at(p, "*") && passing == CLBI_BY_EITHER) {
            CLB_TRY(clbi_advance(p));
            if (!clbi_at(p, ","))
                CLB_TRY(add_parameter(def, p, CLBI_BY_GATHERING, closer));
            passing = CLBI_BY_KEYWORD;
        } else {
            CLB_TRY(clbi_at(p, "/") ? clbi_advance(p) : add_parameter(def, p, passing, closer));
        }
        if (!clbi_at(p, closer))
            CLB_TRY(clbi_expect(p, ","));
    }
    return CLB_OK;
}

/* It becomes a def that returns the expression.  */
static clb_status parse_lambda(clbi_ast **out, clbi_parser *p)
{
    clbi_ast *def;
    clbi_ast *block;
    clbi_ast *result;
    CLB_TRY(clbi_descend(p));
    CLB_TRY(clbi_ast_add(out, p, NULL, CLBI_AST_LAMBDA));
    CLB_TRY(clbi_ast_add(&def, p, *out, CLBI_AST_DEF));
    CLB_TRY(clbi_read_name(&def->word, p));
    CLB_TRY(clbi_parse_parameters(def, p, ":"));
    CLB_TRY(clbi_advance(p));
    CLB_TRY(clbi_ast_add(&block, p, def, CLBI_AST_BLOCK));
    CLB_TRY(clbi_ast_add(&result, p, block, CLBI_AST_RETURN));
    CLB_TRY(clbi_parse_part(result, p));
    p->depth--;
    return CLB_OK;
}

clb_status clbi_parse_expression(clbi_ast **out, clbi_parser *p)
{
    if (clbi_lexer_at_name(&p->lexer, "lambda") && clbi_at_keyword(p))
        return parse_lambda(out, p);
    CLB_TRY(parse_disjunction(out, p));
    if (!clbi_continues_with(p, "if"))
        return CLB_OK;
    clbi_ast *chosen = *out;
    CLB_TRY(clbi_ast_add(out, p, NULL, CLBI_AST_CONDITIONAL));
    CLB_TRY(add_nested(*out, p, parse_disjunction));
    clbi_ast_append(*out, chosen);
    if (!clbi_lexer_at_name(&p->lexer, "else"))
        return clbi_unexpected(p, "'else'");
    return add_nested(*out, p, clbi_parse_expression);
}
