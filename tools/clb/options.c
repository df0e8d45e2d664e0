/* Command lines. Unlike getopt_long it takes no abbreviations, which a new option would break. */
#include "options.h"

#include "message.h"

#include <stdio.h>
#include <string.h>

static void print_option(const option_spec *option)
{
    char spelling[64];
    const bool optional = option->flag && option->value;
    const char *before = optional ? "[=" : " ";
    (void)snprintf(spelling, sizeof spelling, "%s%s%s%s", option->name,
                   option->placeholder ? before : "",
                   option->placeholder ? option->placeholder : "", optional ? "]" : "");
    printf("  %2s%c %-19s %s\n", option->short_name ? option->short_name : "",
           option->short_name ? ',' : ' ', spelling, option->help);
}

static void print_help(const command_spec *spec, const char *command)
{
    printf("Usage: clb %s %s\n\n%s\nOptions:\n", command, spec->synopsis, spec->description);
    for (const option_spec *option = spec->options; option && option->name; option++)
        print_option(option);
    print_option(&(option_spec){"--help", "-h", .help = "show this help"});
    printf("\nExamples:\n%s", spec->examples);
}

static bool asks_for_help(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return false;
}

/* *joined gets the value of --name=VALUE, or NULL. */
static const option_spec *find_option(const char **joined, const command_spec *spec,
                                      const char *word)
{
    const size_t length = strcspn(word, "=");
    *joined = word[length] ? word + length + 1 : NULL;
    for (const option_spec *option = spec->options; option && option->name; option++)
        if ((strlen(option->name) == length && strncmp(word, option->name, length) == 0) ||
            (option->short_name && strcmp(word, option->short_name) == 0))
            return option;
    return NULL;
}

static int add_word(word_list *list, const char *word)
{
    if (list->count == MAX_WORDS)
        return FAIL(STATUS_USAGE, "more than %d arguments of one kind", MAX_WORDS);
    list->items[list->count++] = word;
    return STATUS_DONE;
}

/* Moves *at past a value in the next word. */
static int take_option(int *at, const command_spec *spec, int argc, char **argv)
{
    const char *word = argv[*at];
    const char *value;
    const option_spec *option = find_option(&value, spec, word);
    if (!option)
        return FAIL(STATUS_USAGE, "unknown option '%s'%s", word,
                    word[1] != '-' && spec->max_words > 1
                        ? " (an expression that starts with '-' can follow '--')"
                        : "");
    if (option->flag) {
        *option->flag = true;
        if (!value)
            return STATUS_DONE;
        if (!option->value)
            return FAIL(STATUS_USAGE, "%s takes no value", option->name);
    }
    if (!value && *at + 1 < argc && strncmp(argv[*at + 1], "--", 2) != 0)
        value = argv[++*at];
    if (!value || !*value)
        return FAIL(STATUS_USAGE, "%s needs a value: %s %s", option->name, option->name,
                    option->placeholder);
    if (option->values)
        return add_word(option->values, value);
    if (*option->value)
        return FAIL(STATUS_USAGE, "%s is given twice", option->name);
    *option->value = value;
    return STATUS_DONE;
}

static int parse(word_list *words, const command_spec *spec, int argc, char **argv)
{
    bool options_ended = false;
    for (int at = 1; at < argc; at++) {
        const char *word = argv[at];
        if (options_ended || word[0] != '-' || !word[1])
            TRY(add_word(words, word));
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            TRY(take_option(&at, spec, argc, argv));
    }
    if (words->count < spec->min_words)
        return FAIL(STATUS_USAGE, "an argument is missing");
    if (words->count > spec->max_words)
        return FAIL(STATUS_USAGE, "unexpected argument '%s'", words->items[spec->max_words]);
    return STATUS_DONE;
}

bool parse_command_line(int *status, word_list *words, const command_spec *spec, int argc,
                        char **argv)
{
    if (asks_for_help(argc, argv)) {
        print_help(spec, argv[0]);
        *status = STATUS_DONE;
        return false;
    }
    word_list unused;
    words = words ? words : &unused;
    words->count = 0;
    *status = parse(words, spec, argc, argv);
    if (*status != STATUS_DONE)
        (void)fprintf(stderr, "Usage: clb %s %s\nSee 'clb %s --help'.\n", argv[0], spec->synopsis,
                      argv[0]);
    return *status == STATUS_DONE;
}
