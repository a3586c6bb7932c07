/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KSTROBE_USER_PAGE_H
#define KSTROBE_USER_PAGE_H

#include <linux/types.h>

/* For all pages of one hit, so that it sleeps for half a second at most. */
#define USER_PAGE_MAX_PAUSES 500

/*
 * Makes a page of the current task's readable, and says whether it could. It sleeps, but gives up on a page that is
 * slow to come, since the program chooses the address and the kernel cannot remove uprobes meanwhile. @pauses
 * counts how often this hit has slept.
 */
bool user_page_read_in(unsigned long address, unsigned int *pauses);

/* Waits for a read that is still going on. */
void user_page_deinit(void);

#endif
