/* The library's limits. Past one comes CLB_ERROR_LIMIT. docs/limits.md lists them for users. */
#ifndef CLBI_BASE_LIMITS_H
#define CLBI_BASE_LIMITS_H

enum {
    CLBI_MAX_RANK = 32,         /* a set of dimensions fits a uint32_t */
    CLBI_MAX_PARAMETERS = 4096, /* of an expression */
    CLBI_MAX_RESULTS = 4096,    /* of an expression, and gradients of one call */
    CLBI_MAX_NODES = 100000,    /* operations on operands, after loops and calls are unrolled */
    CLBI_MAX_STEPS = 20000000,  /* of the interpreter, those inside the library included */
    CLBI_MAX_ITEMS = 1 << 20,   /* of one list, tuple or string */
    CLBI_MAX_NESTING = 200,     /* of brackets, prefix operators and blocks; and of running calls */
    CLBI_MAX_SOURCE_BYTES = 1 << 24,
    CLBI_MAX_ARENA_BYTES = 1 << 28, /* of a syntax tree, and of the values that one run builds */
    CLBI_MAX_NPY_HEADER_BYTES = 1 << 20,
    CLBI_MAX_PRINTED = 1 << 24, /* elements that remain after a tensor is shortened */
    CLBI_MAX_NAME_BYTES = 63,   /* of one dimension name */
    CLBI_MAX_NAMES = 65535      /* distinct dimension names in a process */
};

#endif
