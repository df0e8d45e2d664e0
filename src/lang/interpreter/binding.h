/* Functions that are written in C, and the binding of their arguments. */
#ifndef CLBI_LANG_INTERPRETER_BINDING_H
#define CLBI_LANG_INTERPRETER_BINDING_H

#include "lang/interpreter/object.h"

enum { CLBI_MAX_KEYWORDS = 6 };

/* A call whose arguments are in the order of its function's parameters. */
typedef struct clbi_invocation {
    clbi_run *run;
    const struct clbi_builtin *function;
    clbi_object arguments[CLBI_MAX_KEYWORDS];
} clbi_invocation;

typedef struct clbi_builtin {
    const char *name;
    clb_status (*body)(clbi_object *out, const clbi_invocation *call);
    int code; /* for a body that serves several functions */
    int required;
    /* As in Python, a "*" before a name gathers the positional arguments from there on into a
     * tuple, though one alone stays as it is; "**" gathers even one. A "=" before a name makes it
     * keyword-only. "|" parts other names for it. */
    const char *parameters[CLBI_MAX_KEYWORDS];
    const char *summary;
    clbi_on_numbers on_numbers;
} clbi_builtin;

#define CLBI_BUILTIN(name, body, code, required, summary, ...)                                     \
    {                                                                                              \
        name, body, code, required, {__VA_ARGS__}, summary, CLBI_ON_NUMBERS_OP                     \
    }

/* The functions that an op and a cast are. */
clbi_builtin clbi_builtin_of_op(clbi_op op);
clbi_builtin clbi_builtin_of_cast(const char *name, clb_dtype dtype);

/* Applies `op` to the call's leading arguments. The second is the body of a plain op. */
clb_status clbi_call_as_op(clbi_object *out, const clbi_invocation *call, clbi_op op);
clb_status clbi_call_op(clbi_object *out, const clbi_invocation *call);

/* Keywords such as `device`, which a function that lacks them ignores. */
bool clbi_keyword_is_ignored(clbi_word keyword);

/* The name that `*rest` starts with, in a parameter's list of names. It is empty after the last. */
clbi_word clbi_next_spelling(const char **rest);

/* Whether the function has every keyword among the arguments. */
bool clbi_builtin_takes(const clbi_builtin *function, const clbi_arguments *arguments);

/* `name` is the function's as the text wrote it. */
clb_status clbi_builtin_call(clbi_object *out, clbi_run *run, const clbi_builtin *function,
                             clbi_word name, const clbi_arguments *arguments);

/* The ways in which a call may not fit its function, in the same words for C and for a def. */
#define CLBI_TOO_MANY(name, most)                                                                  \
    CLBI_ILL_FORMED("%.*s() takes at most %zu positional argument%s", CLBI_SHOW(name), most,       \
                    (most) == 1 ? "" : "s")
#define CLBI_NO_KEYWORD(name, suggestion)                                                          \
    CLBI_ILL_FORMED("%.*s() has no keyword '%.*s'%s", CLBI_SHOW(name),                             \
                    CLBI_SHOW((suggestion).wanted), (suggestion).text)
#define CLBI_GIVEN_TWICE(name, keyword)                                                            \
    CLBI_ILL_FORMED("%.*s() got '%.*s' twice", CLBI_SHOW(name), CLBI_SHOW(keyword))
#define CLBI_NOT_GIVEN(name, parameter)                                                            \
    CLBI_ILL_FORMED("%.*s() needs its argument '%.*s'", CLBI_SHOW(name), CLBI_SHOW(parameter))

/* How many of the arguments are positional. */
size_t clbi_count_positional(const clbi_arguments *arguments);

/* Makes a tuple of the positional arguments from `first` on. */
clb_status clbi_gather_arguments(clbi_object *out, clbi_run *run, const clbi_arguments *arguments,
                                 size_t first);

#endif
