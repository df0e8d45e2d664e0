/* The version of the library that is linked. */
#include <clbroadcast/core.h>

#define SPELL(number) #number
#define VERSION(major, minor, patch) SPELL(major) "." SPELL(minor) "." SPELL(patch)

const char *clb_version(void)
{
    return VERSION(CLB_VERSION_MAJOR, CLB_VERSION_MINOR, CLB_VERSION_PATCH);
}
