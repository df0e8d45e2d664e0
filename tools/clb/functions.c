/* clb functions: the functions of the language, as a list or as the manual's page. */
#include "commands.h"
#include "message.h"
#include "options.h"

#include <clbroadcast/expr.h>

#include <stdio.h>
#include <string.h>

static const char page_head[] =
    "# Functions\n"
    "\n"
    "These are all the functions that an [expression](expressions.md) can call. They mean what "
    "they\n"
    "do in PyTorch and Python, but for the [departures](semantics.md). A function of `torch` is "
    "also\n"
    "a method, and `x.f_()` is its in-place form. A default shown as `...` is PyTorch's.\n"
    "\n"
    "`clb functions WORD` searches this list, and `clb functions --markdown` writes this page.\n";

/* A bar would end a cell of the table, even in code. */
static void print_cell(const char *text)
{
    for (; *text; text++)
        printf("%s%c", *text == '|' ? "\\" : "", *text);
}

static void print_row(const clb_function_info *function, bool starts_module)
{
    if (starts_module)
        printf("\n## %s\n\n| Function | Meaning |\n|---|---|\n",
               *function->module ? function->module : "Python");
    printf("| `%s(%s)` | ", function->name, function->parameters);
    print_cell(function->summary);
    puts(" |");
}

static void print_entry(const clb_function_info *function)
{
    printf("%s%s%s(%s)\n    %s\n", function->module, *function->module ? "." : "", function->name,
           function->parameters, function->summary);
}

static int list_functions(const char *word, bool as_page)
{
    size_t count;
    TRY(checked(clb_function_count(&count)));
    const char *module = NULL;
    for (size_t i = 0; i < count; i++) {
        clb_function_info function = {.struct_size = sizeof function};
        TRY(checked(clb_function_get(&function, i)));
        if (!strstr(function.name, word))
            continue;
        if (as_page && !module)
            fputs(page_head, stdout);
        if (as_page)
            print_row(&function, !module || strcmp(module, function.module) != 0);
        else
            print_entry(&function);
        module = function.module;
    }
    return module ? STATUS_DONE : FAIL(STATUS_FAILED, "no function has '%s' in its name", word);
}

int functions_command(int argc, char **argv)
{
    bool as_page = false;
    const option_spec options[] = {{"--markdown", .help = "print tables", .flag = &as_page}, {0}};
    const command_spec spec = {
        "[WORD] [--markdown]",
        "Lists the functions that an expression can call, or those with WORD in their\n"
        "name.\n",
        "  clb functions\n"
        "  clb functions norm\n",
        .options = options,
        .max_words = 1,
    };
    int status;
    word_list words;
    if (!parse_command_line(&status, &words, &spec, argc, argv))
        return status;
    return list_functions(words.count ? words.items[0] : "", as_page);
}
