/* Checking and timing the ways in which host memory reaches a device. */
#ifndef CLB_REPORT_TRANSFERS_H
#define CLB_REPORT_TRANSFERS_H

/* On the default device. It prints a line for each way, and follows clb/message.h. */
int check_transfers(void);

#endif
