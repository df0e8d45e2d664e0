/* The keys of sorts and selections: signed integers of KEY_BYTES. */

$include loops/common/metadata.cl

#if KEY_BYTES == 1
#define KEY char
#elif KEY_BYTES == 2
#define KEY short
#elif KEY_BYTES == 4
#define KEY int
#else
#define KEY long
#endif
typedef KEY key_type;
