/* A progress bar on standard error. */
#include "progress.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 24,
    MIN_BAR_WIDTH = 6,
    LABEL_WIDTH = 30,
    USUAL_COLUMNS = 80,
    MOVER_STACK_BYTES = 256 << 10
};

static const double first_draw_seconds = 0.5;
static const double redraw_seconds = 0.1;

static bool showing;

/* The thread of progress_keep_moving, which ends when a byte comes through its pipe. */
static struct {
    bool running;
    pthread_t thread;
    int pipe[2];
    progress bar;
} mover;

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

static int clamp(int value, int highest)
{
    return value < 0 ? 0 : value > highest ? highest : value;
}

/* Asked at each drawing, since the window may be resized. */
static int terminal_columns(void)
{
    struct winsize size = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : USUAL_COLUMNS;
}

/* The bytes of `label` that fit. No character of UTF-8 takes more columns than bytes. */
static int fit_label(const char *label, int room)
{
    int length = 0;
    while (length < room && (unsigned char)label[length] >= ' ')
        length++;
    while (length > 0 && (label[length] & 0xc0) == 0x80)
        length--;
    return length;
}

/* Draws "LABEL [--###---] FIGURES", filled between two shares of its width. A line that wrapped
 * could not be drawn over, so in a narrow terminal the bar gives way, then the label. The last
 * column stays free, because some terminals wrap on reaching it. */
static void draw(const char *label, double from, double to, const char *figures)
{
    const int columns = terminal_columns() - 1;
    const int figures_width = clamp((int)strlen(figures), columns);
    const int label_width = fit_label(label, clamp(columns - figures_width - 1, LABEL_WIDTH));
    const int width = clamp(columns - figures_width - label_width - (int)strlen(" [] "), BAR_WIDTH);
    char cells[BAR_WIDTH + sizeof "[] "] = "";
    if (width >= MIN_BAR_WIDTH) {
        cells[0] = '[';
        for (int i = 0; i < width; i++)
            cells[1 + i] = i >= (int)(from * width) && i < (int)(to * width) ? '#' : '-';
        memcpy(cells + 1 + width, "] ", sizeof "] ");
    }
    (void)fprintf(stderr, "\r%.*s%s%s%.*s\033[K", label_width, label, label_width ? " " : "", cells,
                  figures_width, figures);
    showing = true;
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
    char figures[64];
    const int length = snprintf(figures, sizeof figures, "%3d%%", (int)(share * 100));
    if (done > 0)
        (void)snprintf(figures + length, sizeof figures - (size_t)length, ", %.0f s left",
                       (time - bar->started) * (1 - share) / share);
    draw(bar->label, 0, share, figures);
    return true;
}

/* A fifth of the bar is filled, and goes to and fro. */
static void *keep_moving(void *unused)
{
    struct pollfd stop = {.fd = mover.pipe[0], .events = POLLIN};
    while (poll(&stop, 1, (int)(redraw_seconds * 1000)) <= 0) {
        const double time = now();
        if (time < mover.bar.next_draw)
            continue;
        const double seconds = time - mover.bar.started;
        const double from = 0.8 * (1 - fabs(fmod(seconds / 2, 2) - 1));
        char figures[32];
        (void)snprintf(figures, sizeof figures, "%.0f s", floor(seconds));
        draw(mover.bar.label, from, from + 0.2, figures);
    }
    return unused;
}

/* The work goes on without a bar if the thread cannot start. */
void progress_keep_moving(const char *label)
{
    progress_erase();
    mover.bar = progress_start(label);
    if (mover.bar.next_draw == HUGE_VAL || pipe(mover.pipe) != 0)
        return;
    pthread_attr_t attributes;
    (void)pthread_attr_init(&attributes);
    (void)pthread_attr_setstacksize(&attributes, MOVER_STACK_BYTES);
    mover.running = pthread_create(&mover.thread, &attributes, keep_moving, NULL) == 0;
    (void)pthread_attr_destroy(&attributes);
    if (!mover.running) {
        (void)close(mover.pipe[0]);
        (void)close(mover.pipe[1]);
    }
}

void progress_erase(void)
{
    if (mover.running) {
        (void)!write(mover.pipe[1], "", 1);
        (void)pthread_join(mover.thread, NULL);
        (void)close(mover.pipe[0]);
        (void)close(mover.pipe[1]);
        mover.running = false;
    }
    if (showing)
        (void)fputs("\r\033[K", stderr);
    showing = false;
}
