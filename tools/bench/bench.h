/* clb bench: times the workloads on one device. */
#ifndef CLB_BENCH_BENCH_H
#define CLB_BENCH_BENCH_H

/* argv[0] is "bench". Returns the exit status. */
int bench_command(int argc, char **argv);

#endif
