/* Which cores a thread may run on, and when. Only Linux says. */
#ifndef CLBI_BASE_AFFINITY_H
#define CLBI_BASE_AFFINITY_H

/* For the calling thread; 0 if that is not known. */
int clbi_count_allowed_cores(void);

/* Keeps the calling thread on the nth of those, if there is one. */
void clbi_bind_to_core(int nth);

/* When the calling thread wakes, it no longer interrupts the one that has its core. Its share of
 * the time stays the same, and a thread that has been given another policy keeps that. */
void clbi_wake_without_preempting(void);

#endif
