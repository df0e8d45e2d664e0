/* Every function that a text can name: those written in C, and those of the library's files.
 *
 * A function belongs to one module. The folders of src/lang/library are modules, and there are also
 * "private" for the library's names that start with _, "builtin" for what any prefix reaches,
 * "prim", "python", "math", "list" and "str". A search in one module may go on in others. */
#ifndef CLBI_LANG_BUILTINS_VOCABULARY_H
#define CLBI_LANG_BUILTINS_VOCABULARY_H

#include "lang/interpreter/binding.h"

typedef struct clbi_function {
    const char *module;
    clbi_word name;
    clbi_builtin builtin; /* it has no body if the function is the library's */
    bool gives_one;       /* of a tensor or a number it makes a tensor or a number */
    size_t file;          /* among the library's */

    /* These are set by clbi_function_resolve. */
    const clb_expr *text;
    const clbi_ast *def;
} clbi_function;

/* Builds the table on first use. The other calls need it to have succeeded. */
clb_status clbi_vocabulary_open(void);

/* All the functions, by name. */
const clbi_function *clbi_functions(size_t *count);

/* The module in which to search for a bare name. */
const char *clbi_bare_module(clbi_author author);

/* NULL if there is none. The second also finds `f` for the in-place `f_`. */
const clbi_function *clbi_function_find(const char *module, clbi_word name);
const clbi_function *clbi_function_find_callee(const char *module, clbi_word name);

/* Whether a module stands for a part of Python or NumPy, and not of PyTorch. */
static inline bool clbi_module_is_pythons(const char *module)
{
    return clbi_word_among(clbi_word_of(module),
                           "python math list str dict numpy functools itertools");
}

/* Parses the file of a function of the library, and follows an alias to what it names. */
clb_status clbi_function_resolve(const clbi_function **function);

/* A constant, a dtype, a module or a function, in `module` or, if that is NULL, as a bare name. */
bool clbi_global_find(clbi_object *out, const char *module, clbi_author author, clbi_word name);

/* Fails because a function, or a name, is in no module that is searched. `near` may already hold
 * other candidates. */
clb_status clbi_refuse_unknown(const char *module, bool is_called, clbi_suggestion *near);

#endif
