/* Command lines. One table describes a command, for both the parser and --help. */
#ifndef CLB_TOOL_OPTIONS_H
#define CLB_TOOL_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_WORDS = 8192 }; /* an -o for each of 4,096 results and as many gradients */

typedef struct word_list {
    size_t count;
    const char *items[MAX_WORDS];
} word_list;

/* Set one of `flag`, `value` and `values`. With both `flag` and `value`, the value is optional and
 * must be joined on, as in --strict=all. */
typedef struct option_spec {
    const char *name;        /* "--device" */
    const char *short_name;  /* "-o", or NULL */
    const char *placeholder; /* "SELECTOR", for an option that takes a value */
    const char *help;
    bool *flag;
    const char **value; /* may be given once */
    word_list *values;  /* may be repeated */
} option_spec;

typedef struct command_spec {
    const char *synopsis;       /* what follows "clb NAME" */
    const char *description;    /* whole lines */
    const char *examples;       /* whole lines, indented by two */
    const option_spec *options; /* ends at one without a name; may be NULL */
    size_t min_words;           /* of the arguments that are no option */
    size_t max_words;
} command_spec;

/* argv[0] is the command's name. Options may come anywhere before `--`. Returns false if the
 * command must stop with *status: it has then printed the help or the mistake. `words` may be NULL
 * if `max_words` is 0. */
bool parse_command_line(int *status, word_list *words, const command_spec *spec, int argc,
                        char **argv);

#endif
