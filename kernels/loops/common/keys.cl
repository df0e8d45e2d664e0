/* The keys of sorts and selections: signed integers of KEY_BYTES. */

$include loops/common/metadata.cl

#if KEY_BYTES == 1
typedef char key_type;
#elif KEY_BYTES == 2
typedef short key_type;
#elif KEY_BYTES == 4
typedef int key_type;
#else
typedef long key_type;
#endif
