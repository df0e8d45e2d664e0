/* A progress bar on standard error. */
#include "progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, LABEL_WIDTH = 30 }; /* a line stays under 80 columns */

static const double first_draw_seconds = 0.5;
static const double redraw_seconds = 0.1;

static bool showing;

static double now(void)
{
    struct timespec time = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

progress progress_start(const char *label)
{
    const char *terminal = getenv("TERM");
    const bool wanted = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    const double started = now();
    return (progress){label, started, wanted ? started + first_draw_seconds : HUGE_VAL};
}

bool progress_update(void *user, uint64_t done, uint64_t total)
{
    progress *bar = user;
    const double time = now();
    if (done >= total)
        progress_erase();
    if (done >= total || time < bar->next_draw)
        return true;
    bar->next_draw = time + redraw_seconds;

    const double share = (double)done / (double)total;
    char cells[BAR_WIDTH + 1] = "";
    memset(cells, '-', BAR_WIDTH);
    memset(cells, '#', (size_t)(share * BAR_WIDTH));
    (void)fprintf(stderr, "\r%.*s [%s] %3d%%", LABEL_WIDTH, bar->label, cells, (int)(share * 100));
    if (done > 0)
        (void)fprintf(stderr, ", %.0f s left", (time - bar->started) * (1 - share) / share);
    (void)fputs("\033[K", stderr);
    showing = true;
    return true;
}

void progress_erase(void)
{
    if (showing)
        (void)fputs("\r\033[K", stderr);
    showing = false;
}
