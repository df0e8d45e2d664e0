/* A growing string. Start from {0}. Running out of memory is remembered and reported once, by
 * clbi_text_finish, so that code which writes text need not check each step. */
#ifndef CLBI_BASE_TEXT_H
#define CLBI_BASE_TEXT_H

#include "base/error.h"

typedef struct clbi_text {
    char *data; /* terminated; NULL until something is added */
    size_t length;
    size_t capacity;
    bool failed;
} clbi_text;

void clbi_text_append(clbi_text *text, const char *bytes, size_t length);
void clbi_text_add(clbi_text *text, const char *string);
void clbi_text_printf(clbi_text *text, const char *format, ...) CLBI_PRINTF(2, 3);

/* Adds a shape as Python writes it: "()", "(3,)" or "(2, 3)". */
void clbi_text_add_tuple(clbi_text *text, size_t count, const int64_t *items);

/* Hands the string to the caller, who frees it with clbi_free, and empties `text`. */
clb_status clbi_text_finish(char **out, clbi_text *text);

void clbi_text_discard(clbi_text *text);

#endif
