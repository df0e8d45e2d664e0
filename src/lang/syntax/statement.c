/* Python's statements, and the blocks that indentation makes of them. */
#include "lang/syntax/parser.h"

static clb_status add_line(clbi_ast *block, clbi_parser *p);

static bool at_word(const clbi_parser *p, const char *keyword)
{
    return clbi_lexer_at_name(&p->lexer, keyword) && clbi_at_keyword(p);
}

static bool at_end_of_line(const clbi_parser *p)
{
    return p->lexer.kind == CLBI_TOKEN_END || p->lexer.starts_line;
}

/* Starts a statement at its keyword, and consumes that. */
static clb_status begin(clbi_ast **out, clbi_ast *block, clbi_parser *p, clbi_ast_kind kind)
{
    CLB_TRY(clbi_ast_add(out, p, block, kind));
    return clbi_advance(p);
}

static clb_status add_sequence(clbi_ast *parent, clbi_parser *p)
{
    clbi_ast *part;
    CLB_TRY(clbi_parse_sequence(&part, p));
    clbi_ast_append(parent, part);
    return CLB_OK;
}

/* Simple statements */

/* Adds an expression, an assignment or an update. */
static clb_status add_expression(clbi_ast *block, clbi_parser *p)
{
    clbi_ast *node;
    int code;
    CLB_TRY(clbi_parse_sequence(&node, p));
    if (node->kind == CLBI_AST_NAME && clbi_continues_with(p, ":")) {
        CLB_TRY(clbi_skip_annotation(p, ":"));
        if (!clbi_continues_with(p, "="))
            return CLB_OK;
    }
    if (clbi_at_update(&code, p)) {
        if (node->kind == CLBI_AST_TUPLE || node->kind == CLBI_AST_LIST)
            return clbi_unexpected(p, "'='");
        CLB_TRY(clbi_check_target(p, node));
        clbi_ast *update;
        CLB_TRY(begin(&update, block, p, CLBI_AST_UPDATE));
        update->code = code;
        clbi_ast_append(update, node);
        return add_sequence(update, p);
    }
    clbi_ast targets = {0};
    while (clbi_continues_with(p, "=")) {
        CLB_TRY(clbi_check_target(p, node));
        clbi_ast_append(&targets, node);
        CLB_TRY(clbi_advance(p));
        CLB_TRY(clbi_parse_sequence(&node, p));
    }
    if (targets.first) {
        CLB_TRY(clbi_ast_wrap(&node, p, CLBI_AST_ASSIGN));
        node->first->next = targets.first;
        node->last = targets.last;
    }
    clbi_ast_append(block, node);
    return CLB_OK;
}

static clb_status add_return(clbi_ast *block, clbi_parser *p)
{
    clbi_ast *statement;
    clbi_ast *none;
    CLB_TRY(begin(&statement, block, p, CLBI_AST_RETURN));
    if (at_end_of_line(p) || clbi_at(p, ";"))
        return clbi_ast_add(&none, p, statement, CLBI_AST_NUMBER);
    return add_sequence(statement, p);
}

static clb_status add_assert(clbi_ast *block, clbi_parser *p)
{
    clbi_ast *statement;
    CLB_TRY(begin(&statement, block, p, CLBI_AST_ASSERT));
    CLB_TRY(clbi_parse_part(statement, p));
    if (!clbi_continues_with(p, ","))
        return CLB_OK;
    CLB_TRY(clbi_advance(p));
    return clbi_parse_part(statement, p);
}

static clb_status add_raise(clbi_ast *block, clbi_parser *p)
{
    clbi_ast *statement;
    CLB_TRY(begin(&statement, block, p, CLBI_AST_RAISE));
    CLB_TRY(clbi_read_name(&statement->word, p));
    return clbi_continues_with(p, "(") ? clbi_parse_part(statement, p) : CLB_OK;
}

static clb_status add_jump(clbi_ast *block, clbi_parser *p, clbi_ast_kind kind)
{
    clbi_ast *statement;
    if (p->loops == 0)
        return CLBI_SYNTAX_ERROR(p, p->lexer.word.text, "'%.*s' is outside a loop",
                                 CLBI_SHOW(p->lexer.word));
    return begin(&statement, block, p, kind);
}

/* Imports */

static clb_status add_path(clbi_ast *import, clbi_parser *p)
{
    for (;;) {
        clbi_ast *step;
        CLB_TRY(clbi_ast_add(&step, p, import, CLBI_AST_ATTRIBUTE));
        CLB_TRY(clbi_read_name(&step->word, p));
        if (!clbi_continues_with(p, "."))
            return CLB_OK;
        CLB_TRY(clbi_advance(p));
    }
}

/* Adds one of the names after `import`. The path starts with the steps of `module`. */
static clb_status add_imported(clbi_ast *block, clbi_parser *p, const clbi_ast *module)
{
    /* PyTorch's functions need no prefix anyway, but another module's would be taken for them. */
    if (clbi_at(p, "*"))
        return module->first && clbi_word_among(module->first->word, "torch typing")
                   ? clbi_advance(p)
                   : clbi_unexpected(p, "the names to import");
    clbi_ast *import;
    CLB_TRY(clbi_ast_add(&import, p, NULL, CLBI_AST_IMPORT));
    CLBI_EACH_PART (step, module) {
        clbi_ast *copy;
        CLB_TRY(clbi_ast_add(&copy, p, import, CLBI_AST_ATTRIBUTE));
        copy->word = step->word;
    }
    CLB_TRY(add_path(import, p));
    clbi_word name = import->last->word;
    if (clbi_continues_with(p, "as")) {
        CLB_TRY(clbi_advance(p));
        CLB_TRY(clbi_read_name(&name, p));
    } else if (!module->first) {
        return CLB_OK; /* the modules are there under their own names already */
    }
    clbi_ast_append(block, import);
    import->word = name;
    return CLB_OK;
}

static clb_status add_imports(clbi_ast *block, clbi_parser *p)
{
    clbi_ast module = {0};
    if (at_word(p, "from")) {
        CLB_TRY(clbi_advance(p));
        CLB_TRY(add_path(&module, p));
    }
    CLB_TRY(clbi_expect(p, "import"));
    const bool has_brackets = clbi_at(p, "(");
    if (has_brackets)
        CLB_TRY(clbi_advance(p));
    while (!has_brackets || !clbi_at(p, ")")) {
        CLB_TRY(add_imported(block, p, &module));
        if (!clbi_at(p, ","))
            break;
        CLB_TRY(clbi_advance(p));
    }
    return has_brackets ? clbi_expect(p, ")") : CLB_OK;
}

static clb_status add_simple(clbi_ast *block, clbi_parser *p)
{
    clbi_ast *ignored;
    if (at_word(p, "return"))
        return add_return(block, p);
    if (at_word(p, "assert"))
        return add_assert(block, p);
    if (at_word(p, "raise"))
        return add_raise(block, p);
    if (at_word(p, "break"))
        return add_jump(block, p, CLBI_AST_BREAK);
    if (at_word(p, "continue"))
        return add_jump(block, p, CLBI_AST_CONTINUE);
    if (at_word(p, "import") || at_word(p, "from"))
        return add_imports(block, p);
    if (at_word(p, "pass"))
        return clbi_advance(p);
    if (!at_word(p, "del"))
        return add_expression(block, p);
    /* Deleting a name only frees memory, which the scheduler does by itself. */
    CLB_TRY(clbi_advance(p));
    do {
        CLB_TRY(clbi_at(p, ",") ? clbi_advance(p) : CLB_OK);
        CLB_TRY(clbi_parse_expression(&ignored, p));
        if (ignored->kind != CLBI_AST_NAME)
            return CLBI_SYNTAX_ERROR(p, ignored->at, "only a name can be deleted");
    } while (clbi_continues_with(p, ","));
    return CLB_OK;
}

/* Adds the statements that semicolons separate, up to the end of the line. */
static clb_status add_simple_line(clbi_ast *block, clbi_parser *p)
{
    do {
        CLB_TRY(add_simple(block, p));
        if (clbi_at(p, ";"))
            CLB_TRY(clbi_advance(p));
        else if (!at_end_of_line(p))
            return clbi_unexpected(p, "an operator or the end");
    } while (!at_end_of_line(p));
    return CLB_OK;
}

/* Compound statements */

/* Adds the colon's block: the rest of the line, or the lines that are indented past `indent`. */
static clb_status add_block(clbi_ast *statement, clbi_parser *p, int indent)
{
    clbi_ast *block;
    CLB_TRY(clbi_expect(p, ":"));
    CLB_TRY(clbi_ast_add(&block, p, statement, CLBI_AST_BLOCK));
    if (!at_end_of_line(p))
        return add_simple_line(block, p);
    const int inner = p->lexer.indent;
    if (p->lexer.kind == CLBI_TOKEN_END || inner <= indent)
        return clbi_unexpected(p, "an indented block");
    CLB_TRY(clbi_descend(p));
    while (p->lexer.kind != CLBI_TOKEN_END && p->lexer.indent == inner)
        CLB_TRY(add_line(block, p));
    p->depth--;
    /* Only the outermost lines may differ in their indentation, as pasted ones often do. */
    const bool stray = p->lexer.indent > (p->depth == 0 && indent == 0 ? inner : indent);
    if (p->lexer.kind != CLBI_TOKEN_END && stray)
        return CLBI_SYNTAX_ERROR(p, p->lexer.word.text, "this line's indentation matches no block");
    return CLB_OK;
}

static clb_status add_if(clbi_ast *block, clbi_parser *p)
{
    const int indent = p->indent;
    clbi_ast *statement;
    CLB_TRY(clbi_ast_add(&statement, p, block, CLBI_AST_IF));
    do {
        CLB_TRY(clbi_advance(p));
        CLB_TRY(clbi_parse_part(statement, p));
        CLB_TRY(add_block(statement, p, indent));
    } while (at_word(p, "elif") && p->lexer.indent == indent);
    if (!at_word(p, "else") || p->lexer.indent != indent)
        return CLB_OK;
    CLB_TRY(clbi_advance(p));
    return add_block(statement, p, indent);
}

static clb_status add_loop(clbi_ast *block, clbi_parser *p, clbi_ast_kind kind)
{
    clbi_ast *loop;
    CLB_TRY(begin(&loop, block, p, kind));
    if (kind == CLBI_AST_FOR)
        CLB_TRY(clbi_parse_loop_target(loop, p));
    CLB_TRY(add_sequence(loop, p));
    p->loops++;
    CLB_TRY(add_block(loop, p, p->indent));
    p->loops--;
    return CLB_OK;
}

static bool is_false(const clbi_ast *node)
{
    return node->kind == CLBI_AST_NUMBER && node->number.kind == CLB_OPERAND_BOOL &&
           !node->number.as.b;
}

/* Reads what follows `with` or `@`. Only those of PyTorch that turn gradients off or on have an
 * effect, and add a WITH to `block`. *mode is that, or else NULL. */
static clb_status add_mode(clbi_ast **mode, clbi_ast *block, clbi_parser *p)
{
    clbi_ast *node;
    *mode = NULL;
    CLB_TRY(clbi_advance(p));
    CLB_TRY(clbi_parse_expression(&node, p));
    clbi_word name = clbi_word_of("");
    const clbi_ast *last = node->kind == CLBI_AST_CHAIN ? node->last : node;
    const clbi_ast *named = last->kind == CLBI_AST_CALL ? node->first : last;
    if (named->kind == CLBI_AST_NAME || named->kind == CLBI_AST_METHOD ||
        named->kind == CLBI_AST_ATTRIBUTE)
        name = named->word;

    bool is_harmless = clbi_word_among(name, "compile script staticmethod");
    CLBI_EACH_PART (part, last)
        is_harmless |= clbi_word_is(name, "autocast") && part->kind == CLBI_AST_KEYWORD &&
                       clbi_word_is(part->word, "enabled") && is_false(part->first);
    if (is_harmless)
        return CLB_OK;
    if (last->first || !clbi_word_among(name, "no_grad inference_mode enable_grad"))
        return CLBI_SYNTAX_ERROR(p, node->at,
                                 "after 'with' or '@' the language has only torch.no_grad(), "
                                 "inference_mode(), enable_grad(), autocast(enabled=False), "
                                 "compile and jit.script");
    CLB_TRY(clbi_ast_add(mode, p, block, CLBI_AST_WITH));
    (*mode)->code = !clbi_word_is(name, "enable_grad");
    return CLB_OK;
}

static clb_status add_with(clbi_ast *block, clbi_parser *p)
{
    clbi_ast *mode;
    CLB_TRY(add_mode(&mode, block, p));
    return add_block(mode ? mode : block, p, p->indent);
}

static clb_status add_def(clbi_ast *block, clbi_parser *p)
{
    /* The decorator that is nearest to the def decides about its gradients. */
    clbi_ast *mode = NULL;
    while (clbi_at(p, "@")) {
        clbi_ast *next;
        CLB_TRY(add_mode(&next, NULL, p));
        mode = next ? next : mode;
    }
    clbi_ast *def;
    CLB_TRY(clbi_ast_add(&def, p, block, CLBI_AST_DEF));
    CLB_TRY(clbi_expect(p, "def"));
    CLB_TRY(clbi_read_name(&def->word, p));
    def->at = def->word.text;

    const int loops = p->loops;
    p->loops = 0;
    p->brackets++;
    CLB_TRY(clbi_expect(p, "("));
    CLB_TRY(clbi_parse_parameters(def, p, ")"));
    p->brackets--;
    CLB_TRY(clbi_advance(p));
    CLB_TRY(clbi_skip_annotation(p, "->"));
    CLB_TRY(add_block(mode ? mode : def, p, p->indent));
    if (mode) {
        CLB_TRY(clbi_ast_wrap(&mode, p, CLBI_AST_BLOCK));
        clbi_ast_append(def, mode);
    }
    p->loops = loops;
    return CLB_OK;
}

/* Refuses a line that was probably meant to continue the one before. No statement starts with most
 * operators. One with a sign may be the result, unless it is indented or follows a lost value. */
static clb_status check_line_start(const clbi_ast *block, const clbi_parser *p)
{
    const clbi_ast *before = block->last;
    if (!before || p->lexer.kind != CLBI_TOKEN_SYMBOL ||
        clbi_word_among(p->lexer.word, "( [ { ~ ... @ *"))
        return CLB_OK;
    const bool is_write = before->kind == CLBI_AST_CHAIN && before->last->kind == CLBI_AST_METHOD &&
                          clbi_name_is_in_place(before->last->word);
    const bool follows_value =
        before->kind < CLBI_AST_BLOCK && before->kind != CLBI_AST_STRING && !is_write;
    if (clbi_word_among(p->lexer.word, "+ -") && p->lexer.indent <= p->indent && !follows_value)
        return CLB_OK;
    return CLBI_SYNTAX_ERROR(p, p->lexer.word.text,
                             "a line break ends a statement; to continue the line before, put "
                             "brackets around both, and to give this value, write 'return'");
}

static clb_status add_line(clbi_ast *block, clbi_parser *p)
{
    CLB_TRY(check_line_start(block, p));
    p->indent = p->lexer.indent;
    if (at_word(p, "def") || clbi_at(p, "@"))
        return add_def(block, p);
    if (at_word(p, "if"))
        return add_if(block, p);
    if (at_word(p, "for"))
        return add_loop(block, p, CLBI_AST_FOR);
    if (at_word(p, "while"))
        return add_loop(block, p, CLBI_AST_WHILE);
    if (at_word(p, "with"))
        return add_with(block, p);
    return add_simple_line(block, p);
}

clb_status clbi_parse_statements(clbi_ast *block, clbi_parser *p)
{
    do {
        CLB_TRY(add_line(block, p));
    } while (p->lexer.kind != CLBI_TOKEN_END);
    return CLB_OK;
}
