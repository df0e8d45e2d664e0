/* A whole expression: [parameters ->] [local = value;]... result[, result]... */
#include "base/memory.h"
#include "syntax/parser.h"

static bool is_reserved(clbi_word name)
{
    return clbi_word_is(name, "None") || clbi_word_is(name, "True") || clbi_word_is(name, "False");
}

/* Its messages have no column, as the name may not come from the text. */
static clb_status add_parameter(clbi_parser *p, clbi_word name)
{
    clb_expr *e = p->e;
    if (e->nparameters == CLBI_MAX_PARAMETERS)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "an expression can have at most %d parameters",
                         CLBI_MAX_PARAMETERS);
    if (is_reserved(name))
        return CLBI_FAIL(CLB_ERROR_SYNTAX, "'%.*s' cannot name a parameter", CLBI_SHOW(name));
    if (clbi_variable_find(p, name))
        return CLBI_FAIL(CLB_ERROR_SYNTAX, "two parameters are named '%.*s'", CLBI_SHOW(name));

    char *copy = clbi_alloc((size_t)name.length + 1, 1);
    if (!copy)
        return CLB_ERROR_NO_MEMORY;
    const clbi_expr_node node = {.syntax = CLBI_SYNTAX_PARAMETER, .code = (int)e->nparameters};
    e->parameter_names[e->nparameters++] = memcpy(copy, name.text, (size_t)name.length);
    clbi_phrase phrase = {.at = p->lexer.source};
    CLB_TRY(clbi_node_emit(&phrase, p, node, 0, 0, NULL));
    return clbi_phrase_list_push(&p->variables, name, &phrase);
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

/* An arrow can only end a header, so one anywhere means that the text has one. */
static clb_status find_arrow(bool *found, clbi_lexer ahead)
{
    while (ahead.kind != CLBI_TOKEN_END && !clbi_lexer_at(&ahead, "->"))
        CLB_TRY(clbi_lexer_advance(&ahead));
    *found = ahead.kind != CLBI_TOKEN_END;
    return CLB_OK;
}

static clb_status parse_header(clbi_parser *p)
{
    clbi_lexer *lexer = &p->lexer;
    while (!clbi_lexer_at(lexer, "->")) {
        if (lexer->kind != CLBI_TOKEN_NAME)
            return clbi_parse_unexpected(p, "a parameter's name");
        const clb_status status = add_parameter(p, lexer->word);
        if (status != CLB_OK) {
            clbi_lexer_locate_error(lexer, lexer->word.text);
            return status;
        }
        CLB_TRY(clbi_lexer_advance(lexer));
        if (clbi_lexer_at(lexer, ","))
            CLB_TRY(clbi_lexer_advance(lexer));
        else if (!clbi_lexer_at(lexer, "->"))
            return clbi_parse_unexpected(p, "',' or '->'");
    }
    return clbi_lexer_advance(lexer);
}

static clb_status parse_locals(clbi_parser *p)
{
    for (;;) {
        clbi_word name;
        CLB_TRY(clbi_parse_keyword(&name, p));
        if (name.length == 0)
            return CLB_OK;
        if (is_reserved(name))
            return CLBI_SYNTAX_ERROR(p, name.text, "'%.*s' cannot name a local", CLBI_SHOW(name));
        if (p->variables.count == CLBI_MAX_NODES)
            return CLBI_LIMIT_ERROR(p, name.text, "an expression can have at most %d variables",
                                    CLBI_MAX_NODES);
        clbi_phrase value;
        CLB_TRY(clbi_parse_sequence(&value, p, NULL));
        if (!clbi_lexer_at(&p->lexer, ";"))
            return clbi_parse_unexpected(p, "';' and then a result");
        CLB_TRY(clbi_phrase_list_push(&p->variables, name, &value));
        CLB_TRY(clbi_lexer_advance(&p->lexer));
    }
}

static clb_status parse_results(clbi_parser *p)
{
    clbi_phrase results;
    CLB_TRY(clbi_parse_sequence(&results, p, NULL));
    if (p->lexer.kind != CLBI_TOKEN_END)
        return clbi_parse_unexpected(p, "an operator or the end");
    clb_expr *e = p->e;
    e->nresults = clbi_phrase_length(&results);
    if (e->nresults == 0)
        return CLBI_SYNTAX_ERROR(p, results.at, "an expression needs a result");
    e->results = clbi_alloc(e->nresults, sizeof *e->results);
    if (!e->results)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < e->nresults; i++)
        CLB_TRY(clbi_phrase_to_node(&e->results[i], p, clbi_phrase_element(p, &results, i)));
    return CLB_OK;
}

/* Operands come before their users, so one pass backward marks every node that a result needs, and
 * one pass forward renumbers those. */
static clb_status drop_unused_nodes(clb_expr *e)
{
    int *place = clbi_alloc(e->nnodes, sizeof *place);
    if (!place)
        return CLB_ERROR_NO_MEMORY;
    for (size_t i = 0; i < e->nresults; i++)
        place[e->results[i]] = true;
    for (size_t i = e->nnodes; i-- > 0;)
        for (int k = 0; place[i] && k < e->nodes[i].noperands; k++)
            place[e->nodes[i].operands[k]] = true;

    size_t kept = 0;
    for (size_t i = 0; i < e->nnodes; i++) {
        if (!place[i] && i >= e->nparameters)
            continue;
        clbi_expr_node node = e->nodes[i];
        for (int k = 0; k < node.noperands; k++)
            node.operands[k] = place[node.operands[k]];
        place[i] = (int)kept;
        e->nodes[kept++] = node;
    }
    e->nnodes = kept;
    for (size_t i = 0; i < e->nresults; i++)
        e->results[i] = place[e->results[i]];
    clbi_free(place);
    return CLB_OK;
}

static clb_status parse_statements(clbi_parser *p, const char *source, size_t nnames,
                                   const char *const *names)
{
    p->e->parameter_names = clbi_alloc(CLBI_MAX_PARAMETERS, sizeof(char *));
    if (!p->e->parameter_names)
        return CLB_ERROR_NO_MEMORY;
    bool has_header;
    CLB_TRY(clbi_lexer_start(&p->lexer, source));
    CLB_TRY(find_arrow(&has_header, p->lexer));
    CLB_TRY(has_header ? parse_header(p) : add_given_parameters(p, nnames, names));
    CLB_TRY(parse_locals(p));
    CLB_TRY(parse_results(p));
    return drop_unused_nodes(p->e);
}

static clb_status parse(clb_expr **out, const char *source, size_t nnames, const char *const *names,
                        bool internal)
{
    static _Atomic uint64_t serial;
    if (out)
        *out = NULL;
    CLBI_REQUIRE(out);
    CLBI_REQUIRE(source);
    if (strlen(source) > CLBI_MAX_SOURCE_BYTES)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "an expression can be at most %d bytes long",
                         CLBI_MAX_SOURCE_BYTES);
    clbi_parser parser = {.internal = internal, .e = clbi_alloc(1, sizeof(clb_expr))};
    if (!parser.e)
        return CLB_ERROR_NO_MEMORY;
    atomic_init(&parser.e->references, 1);
    parser.e->identity[0] = atomic_fetch_add(&serial, 1) + 1;

    const clb_status status = parse_statements(&parser, source, nnames, names);
    clbi_free(parser.variables.entries);
    clbi_free(parser.pending.entries);
    clbi_free(parser.elements.entries);
    if (status == CLB_OK)
        *out = parser.e;
    else
        clb_expr_release(parser.e);
    return status;
}

clb_status clb_expr_parse(clb_expr **out, const char *source)
{
    return parse(out, source, 0, NULL, false);
}

clb_status clb_expr_parse_with(clb_expr **out, const char *source, size_t nnames,
                               const char *const *names)
{
    return parse(out, source, nnames, names, false);
}

clb_status clbi_expr_parse_internal(clb_expr **out, const char *source, size_t nnames,
                                    const char *const *names)
{
    return parse(out, source, nnames, names, true);
}
