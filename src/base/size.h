/* Sizes as people write them. The command compiles this too, so it uses nothing else of the
 * library. */
#ifndef CLBI_BASE_SIZE_H
#define CLBI_BASE_SIZE_H

#include <stdbool.h>
#include <stdint.h>

/* Reads a size such as 65536, 512M, 1.5g or 2 GiB. The units K, M, G and T are powers of 1024, and
 * part of a byte is dropped. False, with *bytes unchanged, if it is no size or is past 2^62. */
bool clbi_size_parse(uint64_t *bytes, const char *text);

#endif
