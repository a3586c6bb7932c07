/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KSTROBE_USER_PAGE_H
#define KSTROBE_USER_PAGE_H

#include <linux/types.h>

/*
 * Makes a page of the current task's readable, and says whether it could. It sleeps, but gives up on a page that is
 * slow to come, since the program chooses the address and the kernel cannot remove uprobes meanwhile.
 */
bool user_page_read_in(unsigned long address);

/* Waits for a read that is still going on. */
void user_page_deinit(void);

#endif
