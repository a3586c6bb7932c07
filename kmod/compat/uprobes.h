/* SPDX-License-Identifier: GPL-2.0 */
/* The interface of uprobes as it is from 6.12 on. */
#ifndef KSTROBE_COMPAT_UPROBES_H
#define KSTROBE_COMPAT_UPROBES_H

#include <linux/uprobes.h>

#include "probes.h"

#ifdef HAVE_UPROBE_SESSION
#define UPROBE_HANDLER_TAIL , __u64 *session
#else
#define UPROBE_HANDLER_TAIL
#endif

struct uprobe_place {
	struct inode *inode;
	loff_t offset;
	loff_t semaphore;
	struct uprobe *uprobe;
};

#ifdef HAVE_UPROBE_UNREGISTER_NOSYNC
#define UPROBE_FILTER_CONTEXT
/* Whether a breakpoint stays, though its handlers ask for its removal, if their filters want it. */
#define UPROBE_REMOVAL_ASKS_FILTER true

static inline int uprobe_place_register(struct uprobe_place *place, struct uprobe_consumer *consumer)
{
	place->uprobe = uprobe_register(place->inode, place->offset, place->semaphore, consumer);
	return PTR_ERR_OR_ZERO(place->uprobe);
}

static inline void uprobe_place_unregister(struct uprobe_place *place, struct uprobe_consumer *consumer)
{
	uprobe_unregister_nosync(place->uprobe, consumer);
}
#else
#define UPROBE_FILTER_CONTEXT	   enum uprobe_filter_ctx context,
#define UPROBE_REMOVAL_ASKS_FILTER false

static inline int uprobe_place_register(struct uprobe_place *place, struct uprobe_consumer *consumer)
{
	return uprobe_register_refctr(place->inode, place->offset, place->semaphore, consumer);
}

/* It waits for the handlers itself. */
static inline void uprobe_place_unregister(struct uprobe_place *place, struct uprobe_consumer *consumer)
{
	uprobe_unregister(place->inode, place->offset, consumer);
}

static inline void uprobe_unregister_sync(void)
{
}
#endif

#endif
