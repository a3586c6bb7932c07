/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread does at a site in a file: it runs the probes, and pairs returns with entries. It may sleep. */
#ifndef KSTROBE_USER_HIT_H
#define KSTROBE_USER_HIT_H

#include "probe.h"

/* At a site without the kernel's trampoline. */
void user_hit_instruction(const struct site *site, struct pt_regs *regs);

/* At a site with it, and then at the trampoline. */
void user_hit_entry(const struct site *site, struct pt_regs *regs);
void user_hit_return(const struct site *site, unsigned long function, struct pt_regs *regs);

#endif
