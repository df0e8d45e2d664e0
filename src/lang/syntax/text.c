/* A whole text: its parameters, its statements and its result. */
#include "base/memory.h"
#include "lang/syntax/parser.h"

/* Parameters */

/* Its messages have no column, as the name may not come from the text. */
static clb_status add_parameter(clbi_parser *p, clbi_word name)
{
    clb_expr *e = p->e;
    if (e->nparameters == CLBI_MAX_PARAMETERS)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "an expression can have at most %d parameters",
                         CLBI_MAX_PARAMETERS);
    if (clbi_word_among(name, "None True False"))
        return CLBI_FAIL(CLB_ERROR_SYNTAX, "'%.*s' cannot name a parameter", CLBI_SHOW(name));
    const char *copy;
    CLB_TRY(clbi_word_copy(&copy, &e->arena, name));
    for (size_t i = 0; i < e->nparameters; i++)
        if (strcmp(e->parameters[i].name, copy) == 0)
            return CLBI_FAIL(CLB_ERROR_SYNTAX, "two parameters are named '%.*s'", CLBI_SHOW(name));

    if (clbi_word_among(name, CLBI_KEYWORDS)) {
        char *end = strchr(p->parameter_keywords, '\0');
        memcpy(end, copy, (size_t)name.length);
        end[name.length] = ' ';
    }

    /* The array doubles whenever its length is a power of two. */
    if ((e->nparameters & (e->nparameters - 1)) == 0) {
        const clbi_parameter *old = e->parameters;
        CLB_TRY(CLBI_TAKE(e->parameters, &e->arena, 2 * e->nparameters + 1));
        for (size_t i = 0; i < e->nparameters; i++)
            e->parameters[i] = old[i];
    }
    e->parameters[e->nparameters++] = (clbi_parameter){.name = copy};
    return CLB_OK;
}

static clb_status add_given_parameters(clbi_parser *p, size_t count, const char *const *names)
{
    for (size_t i = 0; i < count; i++) {
        if (!names || !names[i])
            return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the name of parameter %zu is NULL", i);
        const size_t length = clbi_identifier_length(names[i]);
        if (length == 0 || names[i][length] || length > CLBI_MAX_SOURCE_BYTES)
            return CLBI_FAIL(CLB_ERROR_SYNTAX,
                             "'%.64s' cannot name a parameter: use letters, digits and _, and do "
                             "not start with a digit",
                             names[i]);
        CLB_TRY(add_parameter(p, clbi_word_of(names[i])));
    }
    return CLB_OK;
}

/* An arrow after a bracket belongs to a def, and any other ends a header. */
static clb_status find_arrow(bool *found, clbi_lexer ahead)
{
    while (ahead.kind != CLBI_TOKEN_END && !clbi_word_among(ahead.word, "-> ("))
        CLB_TRY(clbi_lexer_advance(&ahead));
    *found = clbi_lexer_at(&ahead, "->");
    return CLB_OK;
}

static clb_status parse_header(clbi_parser *p)
{
    while (!clbi_at(p, "->")) {
        if (p->lexer.kind != CLBI_TOKEN_NAME)
            return clbi_unexpected(p, "a parameter's name");
        const clb_status status = add_parameter(p, p->lexer.word);
        if (status != CLB_OK) {
            clbi_locate_error(p->lexer.source, p->lexer.word.text);
            return status;
        }
        CLB_TRY(clbi_advance(p));
        if (clbi_at(p, ","))
            CLB_TRY(clbi_advance(p));
        else if (!clbi_at(p, "->"))
            return clbi_unexpected(p, "',' or '->'");
    }
    return clbi_advance(p);
}

/* The body */

/* Whether a statement of this scope returns. It also refuses an expression that is computed for
 * nothing, which is most often meant to continue the line before it. */
static clb_status check_statements(bool *returns, const clbi_parser *p, const clbi_ast *parent)
{
    CLBI_EACH_PART (part, parent) {
        bool in_def = false;
        const bool is_call = part->kind == CLBI_AST_CHAIN && (part->last->kind == CLBI_AST_CALL ||
                                                              part->last->kind == CLBI_AST_METHOD);
        const bool is_remark = part->kind == CLBI_AST_STRING || part->kind == CLBI_AST_ELLIPSIS;
        *returns |= part->kind == CLBI_AST_RETURN;
        if (part->kind >= CLBI_AST_BLOCK)
            CLB_TRY(check_statements(part->kind == CLBI_AST_DEF ? &in_def : returns, p, part));
        else if (parent->kind == CLBI_AST_BLOCK && !is_call && !is_remark)
            return CLBI_SYNTAX_ERROR(p, part->at,
                                     "this value is not used; to continue a line, put brackets "
                                     "around it, and to give a result early, write 'return'");
    }
    return CLB_OK;
}

/* The parameters of a text that ends in a def are those of the def that have no default. */
static clb_status adopt_parameters(clbi_parser *p, const clbi_ast *def)
{
    CLBI_EACH_PART (part, def)
        if (part->kind == CLBI_AST_PARAMETER && !clbi_gathers(part) && !part->first)
            CLB_TRY(add_parameter(p, part->word));
    return CLB_OK;
}

/* A text that ends so may have no result, and only write to its operands. */
static bool may_write(const clbi_ast *statement)
{
    if (statement->kind == CLBI_AST_ASSIGN)
        return statement->last->kind != CLBI_AST_NAME;
    return statement->kind >= CLBI_AST_UPDATE && statement->kind <= CLBI_AST_WITH;
}

static clb_status parse_program(clbi_parser *p)
{
    clbi_ast *body = p->e->body;
    CLB_TRY(clbi_parse_statements(body, p));
    clbi_ast *last = body->last;
    if (last && last->kind < CLBI_AST_BLOCK) {
        clbi_ast *value;
        CLB_TRY(clbi_ast_add(&value, p, NULL, last->kind));
        *value = *last;
        *last = (clbi_ast){CLBI_AST_RETURN, .at = value->at, .first = value, .last = value};
    }
    bool returns = false;
    CLB_TRY(check_statements(&returns, p, body));
    if (returns || p->e->author == CLBI_AUTHOR_LIBRARY || (last && may_write(last)))
        return CLB_OK;
    if (!last || last->kind != CLBI_AST_DEF)
        return CLBI_SYNTAX_ERROR(p, p->lexer.word.text,
                                 "an expression needs a result: end it with a value");
    return p->e->nparameters == 0 ? adopt_parameters(p, last) : CLB_OK;
}

static clb_status parse_text(clbi_parser *p, const char *source, size_t nnames,
                             const char *const *names)
{
    clb_expr *e = p->e;
    CLB_TRY(clbi_word_copy(&e->source, &e->arena, clbi_word_of(source)));
    bool has_header;
    CLB_TRY(clbi_lexer_start(&p->lexer, e->source));
    CLB_TRY(find_arrow(&has_header, p->lexer));
    CLB_TRY(has_header ? parse_header(p) : add_given_parameters(p, nnames, names));
    CLB_TRY(clbi_ast_add(&e->body, p, NULL, CLBI_AST_BLOCK));
    CLB_TRY(parse_program(p));
    return clbi_resolve_names(p);
}

clb_status clbi_expr_read(clb_expr **out, const char *source, clbi_author author, size_t nnames,
                          const char *const *names)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    static _Atomic uint64_t serial;
    *out = NULL;
    if (strncmp(source, byte_order_mark, strlen(byte_order_mark)) == 0)
        source += strlen(byte_order_mark);
    if (strlen(source) > CLBI_MAX_SOURCE_BYTES)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "an expression can be at most %d bytes long",
                         CLBI_MAX_SOURCE_BYTES);
    clb_expr *e = clbi_alloc(1, sizeof *e);
    if (!e)
        return CLB_ERROR_NO_MEMORY;
    atomic_init(&e->references, 1);
    e->serial = atomic_fetch_add(&serial, 1) + 1;
    e->author = author;
    clbi_parser parser = {.e = e};
    const clb_status status = parse_text(&parser, source, nnames, names);
    if (status == CLB_OK)
        *out = e;
    else
        clb_expr_release(e);
    return status;
}
