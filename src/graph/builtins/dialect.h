/* The whole language: Python's built-in functions, PyTorch's, and the library. */
#ifndef CLBI_GRAPH_BUILTINS_DIALECT_H
#define CLBI_GRAPH_BUILTINS_DIALECT_H

#include "graph/interpreter/object.h"

/* clbi_vocabulary_open must have succeeded. */
extern const clbi_dialect clbi_whole_language;

#endif
