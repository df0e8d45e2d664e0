/* Child processes and scratch folders. */
#define _XOPEN_SOURCE 700

#include "support/process.h"

#include "support/support.h"

#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

extern char **environ;

pid_t start_self(const char *role)
{
    char *const arguments[] = {"/proc/self/exe", (char *)role, NULL};
    pid_t child = 0;
    assert_int_equal(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ), 0);
    return child;
}

int wait_for(pid_t child)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int enter_new_home(void **state)
{
    static char home[4096];
    const char *scratch = getenv("TMPDIR");
    snprintf(home, sizeof home, "%s/clb-home-XXXXXX", scratch ? scratch : "/tmp");
    *state = mkdtemp(home);
    return !*state || setenv("XDG_CACHE_HOME", home, 1) || setenv("XDG_CONFIG_HOME", home, 1) ||
           unsetenv("CLB_CACHE");
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info;
    (void)kind;
    (void)place;
    return remove(path);
}

int leave_new_home(void **state)
{
    return nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
