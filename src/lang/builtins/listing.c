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

/* Copies what is between the def's brackets, onto one line. */
static clb_status spell_def(clbi_text *text, const clbi_function *function)
{
    clbi_lexer lexer = {.source = function->top.text->source,
                        .word = {strchr(function->closure.def->at, '('), 1}};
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

/* `function` is the one that `entry` is, or is an alias of. */
static clb_status describe(clb_function_info *info, clbi_text *text, const clbi_function *entry,
                           const clbi_function *function)
{
    *info = (clb_function_info){
        .name = entry->name, .parameters = function->parameters, .summary = function->summary};
    CLB_TRY(clbi_word_copy(&info->module, &arena, clbi_module_prefix(entry->module)));
    if (function->body)
        return CLB_OK;
    CLB_TRY(clbi_function_load(function));
    const clbi_ast *first = function->closure.def->last->first;
    info->summary = first && first->kind == CLBI_AST_STRING ? first->word.text : "";
    clbi_text_discard(text);
    CLB_TRY(spell_def(text, function));
    if (text->failed)
        return CLBI_FAIL(CLB_ERROR_NO_MEMORY, "out of host memory for the list of functions");
    return clbi_word_copy(&info->parameters, &arena, (clbi_word){text->data, (int)text->length});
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
    for (const clbi_function *entry = functions; entry < functions + count; entry++) {
        const clbi_word name = clbi_word_of(entry->name);
        const clbi_function *function = clbi_function_find(entry->module, CLBI_AUTHOR_USER, name);
        if (!function)
            return CLBI_ILL_FORMED("in the library, '%s' names no function", entry->name);
        const bool is_hidden =
            entry->module == CLBI_IN_BUILTIN &&
            function != clbi_function_find(CLBI_IN_TORCH, CLBI_AUTHOR_USER, name);
        if (entry->module != CLBI_IN_PRIM && !is_hidden)
            CLB_TRY(describe(&list[nentries++], text, entry, function));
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
