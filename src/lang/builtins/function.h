/* The record of a function of the language, whether C or the library defines it.
 *
 * The files of this folder, each of which calls only those below it:
 *
 *     dialect.c      what a name, an attribute or a call does
 *     sharing.c      the memory that a result shares
 *     listing.c      the public list of functions
 *     vocabulary.c   the table of all functions, modules and constants
 *     lacking.c      what PyTorch has and the language lacks
 *     the rest       the functions that are written in C, by topic
 */
#ifndef CLBI_LANG_BUILTINS_FUNCTION_H
#define CLBI_LANG_BUILTINS_FUNCTION_H

#include "lang/interpreter/object.h"

/* Each function belongs to one module. vocabulary.c has their names. */
typedef enum clbi_module {
    CLBI_NO_MODULE, /* where a name without a prefix is looked up */
    CLBI_IN_PYTHON,
    CLBI_IN_LIST,
    CLBI_IN_DICT,
    CLBI_IN_STR,
    CLBI_IN_MATH,
    CLBI_IN_NUMPY,
    CLBI_IN_FUNCTOOLS,
    CLBI_IN_ITERTOOLS,
    CLBI_IN_BUILTIN, /* the first of PyTorch's: what torch, F and their like all have */
    CLBI_IN_TORCH,
    CLBI_IN_TENSOR,
    CLBI_IN_NN,
    CLBI_IN_FUNCTIONAL,
    CLBI_IN_SPECIAL,
    CLBI_IN_LINALG,
    CLBI_IN_MASKED,
    CLBI_IN_FFT,
    CLBI_IN_CUDA,
    CLBI_IN_SIGNAL,
    CLBI_IN_WINDOWS,
    CLBI_IN_AUTOGRAD,
    CLBI_IN_AUTOGRAD_FUNCTIONAL,
    CLBI_IN_PRIM, /* what only the library can use, its names that start with _ included */
    CLBI_MODULE_COUNT
} clbi_module;

static inline bool clbi_module_is_pythons(clbi_module module)
{
    return module != CLBI_NO_MODULE && module < CLBI_IN_BUILTIN;
}

/* The traits of a function. */
enum {
    CLBI_GIVES_ONE = 1,    /* of a tensor or a number it makes a tensor or a number */
    CLBI_TAKES_TUPLE = 2,  /* a single argument for a *parameter is passed as it is */
    CLBI_TAKES_NUMBERS = 4 /* with a prefix such as torch, it makes a tensor of plain numbers */
};

enum { CLBI_MAX_BUILTIN_PARAMETERS = 6 };

/* A call of a function in C. The arguments are in the order of its parameters. */
typedef struct clbi_invocation {
    clbi_run *run;
    const struct clbi_function *function;
    clbi_object arguments[CLBI_MAX_BUILTIN_PARAMETERS];
} clbi_invocation;

typedef struct clbi_function {
    const char *name;

    /* Of a function in C. */
    clb_status (*body)(clbi_object *out, const clbi_invocation *call);
    int code;               /* for a body that serves several functions */
    const char *parameters; /* as in a def; one that defaults to ... is absent if it is left out */
    const char *summary;
    clbi_on_numbers on_numbers;

    clbi_module module;
    unsigned traits;
    const char *alias; /* the function for which this is another name, as in "F.celu"; or NULL */
    size_t file;       /* among the library's, for a function without a body */

    /* Set by clbi_function_load. The def of a function in C has only its parameters. */
    clbi_frame top;
    clbi_closure closure;
} clbi_function;

/* The rows of a table. A heading gives its module and traits to the rows below it. */
#define CLBI_HEADING(of_module, with_traits)                                                       \
    {                                                                                              \
        .name = "", .module = (of_module), .traits = (with_traits)                                 \
    }
#define CLBI_BUILTIN(called, does, with_code, takes, says)                                         \
    {                                                                                              \
        .name = (called), .body = (does), .code = (with_code), .parameters = (takes),              \
        .summary = (says)                                                                          \
    }

#define CLBI_AS_IN_PYTHON "As in Python."

#endif
