/* The whole language: Python's built-in functions, PyTorch's, and the library. */
#ifndef CLBI_LANG_BUILTINS_DIALECT_H
#define CLBI_LANG_BUILTINS_DIALECT_H

#include "lang/interpreter/object.h"

/* clbi_vocabulary_open must have succeeded. */
extern const clbi_dialect clbi_whole_language;

#endif
