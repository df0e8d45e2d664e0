/* Whether a configuration beats the default by more than noise could explain. */
#include "tuner/tuner.h"

#include <math.h>
#include <stdlib.h>

/* By chance alone, one configuration in fifty would lose so few rounds. */
enum { MOST_LOST_ROUNDS = 1 };
static const double winning_ratio = 0.95; /* over all the samples */
static const double losing_ratio = 1.05;  /* on any one */

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(const double rounds[CLBI_TUNER_ROUNDS])
{
    double sorted[CLBI_TUNER_ROUNDS];
    memcpy(sorted, rounds, sizeof sorted);
    qsort(sorted, CLBI_TUNER_ROUNDS, sizeof *sorted, compare);
    return sorted[CLBI_TUNER_ROUNDS / 2];
}

/* The median over the rounds of the geometric mean over the samples, or 1 if that is no clear win.
 */
static double clear_ratio(const clbi_contestant *config, size_t nsamples)
{
    double means[CLBI_TUNER_ROUNDS];
    int lost = 0;
    for (int round = 0; round < CLBI_TUNER_ROUNDS; round++) {
        means[round] = 1;
        for (size_t s = 0; s < nsamples; s++)
            means[round] *= pow(config->ratio[s][round], 1 / (double)nsamples);
        lost += means[round] >= 1;
    }
    bool is_clear = lost <= MOST_LOST_ROUNDS && median(means) <= winning_ratio;
    for (size_t s = 0; s < nsamples; s++)
        is_clear &= median(config->ratio[s]) < losing_ratio;
    return is_clear ? median(means) : 1;
}

int clbi_contest_winner(double *ratio, const clbi_contest *contest)
{
    int winner = 0;
    *ratio = 1;
    for (int c = 1; c < contest->count; c++) {
        if (contest->configs[c].state != CLBI_RUNS_RIGHT)
            continue;
        const double own = clear_ratio(&contest->configs[c], contest->samples.count);
        if (own < *ratio) {
            *ratio = own;
            winner = c;
        }
    }
    return winner;
}
