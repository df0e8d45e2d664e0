/* The public list of functions, made on first use from the tables and the library's docstrings. */
#include "base/lock.h"
#include "base/memory.h"
#include "base/versioned.h"
#include "lang/builtins/vocabulary.h"

#include <stdlib.h>

/* These are kept for the life of the process, once `entries` is set. */
static clbi_lock lock = CLBI_LOCK_INIT;
static clbi_arena arena;
static clb_function_info *entries;
static size_t nentries;

static clb_status keep(const char **out, const char *text, size_t length)
{
    char *copy;
    CLB_TRY(CLBI_TAKE(copy, &arena, length + 1));
    *out = length > 0 ? memcpy(copy, text, length) : copy;
    return CLB_OK;
}

/* The prefix that a user writes. It is NULL for a module that users cannot reach. */
static const char *public_module(clbi_text *text, const char *module)
{
    const clbi_word word = clbi_word_of(module);
    if (clbi_word_among(word, "private prim"))
        return NULL;
    if (clbi_word_among(word, "torch builtin"))
        return "torch";
    if (clbi_word_among(word, "python " CLBI_METHODS))
        return *module == 'p' ? "" : "Tensor";
    if (clbi_module_is_pythons(module))
        return module;
    clbi_text_printf(text, "torch.%s%s", clbi_word_is(word, "functional") ? "nn." : "", module);
    return text->failed ? "" : text->data;
}

/* The tables do not hold defaults, so an optional parameter shows "=...". */
static void spell_builtin(clbi_text *text, const clbi_builtin *builtin)
{
    bool by_keyword = false;
    for (int i = 0; i < CLBI_MAX_KEYWORDS && builtin->parameters[i]; i++) {
        const char *rest = builtin->parameters[i];
        const char mark = *rest;
        const clbi_word name = clbi_next_spelling(&rest);
        const char *before = mark == '*' ? "*" : mark == '=' && !by_keyword ? "*, " : "";
        by_keyword |= *before != '\0';
        clbi_text_printf(text, "%s%s%.*s%s", i ? ", " : "", before, name.length, name.text,
                         i >= builtin->required && mark != '*' ? "=..." : "");
    }
}

/* Copies what is between the def's brackets, onto one line. */
static clb_status spell_def(clbi_text *text, const clbi_function *function)
{
    clbi_lexer lexer = {.source = function->text->source,
                        .word = {strchr(function->def->at, '('), 1}};
    bool after_comma = false;
    for (int depth = 0;;) {
        CLB_TRY(clbi_lexer_advance(&lexer));
        depth += clbi_lexer_at(&lexer, "(") - clbi_lexer_at(&lexer, ")");
        if (depth < 0)
            return CLB_OK;
        clbi_text_add(text, after_comma ? (clbi_lexer_at(&lexer, ")") ? "," : ", ") : "");
        after_comma = clbi_lexer_at(&lexer, ",");
        clbi_text_append(text, lexer.word.text, after_comma ? 0 : (size_t)lexer.word.length);
    }
}

static clb_status describe(clb_function_info *info, clbi_text *text, const clbi_function *function)
{
    CLB_TRY(keep(&info->name, function->name.text, (size_t)function->name.length));
    CLB_TRY(clbi_function_resolve(&function));
    clbi_text_discard(text);
    info->summary = function->def ? "" : function->builtin.summary;
    if (function->def) {
        const clbi_ast *first = function->def->last->first;
        if (first && first->kind == CLBI_AST_STRING)
            CLB_TRY(keep(&info->summary, first->word.text, (size_t)first->word.length));
        CLB_TRY(spell_def(text, function));
    } else {
        spell_builtin(text, &function->builtin);
    }
    return keep(&info->parameters, text->data, text->length);
}

static int order(const void *left, const void *right)
{
    const clb_function_info *a = left;
    const clb_function_info *b = right;
    const int by_module = strcmp(a->module, b->module);
    return by_module ? by_module : strcmp(a->name, b->name);
}

static clb_status build(clbi_text *text)
{
    size_t count;
    const clbi_function *functions = clbi_functions(&count);
    clb_function_info *list;
    CLB_TRY(CLBI_TAKE(list, &arena, count));
    nentries = 0;
    for (const clbi_function *function = functions; function < functions + count; function++) {
        const bool is_builtin = strcmp(function->module, "builtin") == 0;
        const char *module = public_module(text, function->module);
        if (module && function == clbi_function_find(is_builtin ? "torch" : function->module,
                                                     function->name)) {
            CLB_TRY(keep(&list[nentries].module, module, strlen(module)));
            if (!text->failed)
                CLB_TRY(describe(&list[nentries++], text, function));
        }
        if (text->failed)
            return CLBI_FAIL(CLB_ERROR_NO_MEMORY, "out of host memory for the list of functions");
        clbi_text_discard(text);
    }
    qsort(list, nentries, sizeof *list, order);
    entries = list;
    return CLB_OK;
}

clb_status clb_function_count(size_t *count)
{
    CLBI_REQUIRE(count);
    *count = 0;
    CLB_TRY(clbi_vocabulary_open());
    clbi_text text = {0};
    clbi_lock_acquire(&lock);
    const clb_status status = entries ? CLB_OK : build(&text);
    if (status == CLB_OK)
        *count = nentries;
    else
        clbi_arena_destroy(&arena);
    clbi_lock_release(&lock);
    clbi_text_discard(&text);
    return status;
}

clb_status clb_function_get(clb_function_info *info, size_t index)
{
    CLBI_REQUIRE(info);
    size_t count;
    CLB_TRY(clb_function_count(&count));
    if (index >= count)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "there is no function %zu; there are %zu", index,
                         count);
    return clbi_versioned_write(info, &entries[index], sizeof *info);
}
