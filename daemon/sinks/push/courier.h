/* SPDX-License-Identifier: GPL-2.0 */
/* Pushes the spools' batches to one server, oldest first, on a thread of its own. No call waits for that thread. */
#pragma once

#include "daemon/sinks/folder.h"
#include "daemon/sinks/push/protocol.h"

typedef struct courier Courier;

typedef struct courier_figures {
	const char *name;
	char *url;
	char *problem;				 /* why it is not sending now, or NULL */
	char *last_refusal;			 /* or NULL */
	guint64 sent, refused, evicted, backlog; /* batches */
	guint64 backlog_bytes, sent_bytes;
	guint64 failed_attempts;
	gboolean is_over_rate;
} CourierFigures;

/* @folders are the spools, up to a NULL. It rests until it has a destination. */
Courier *courier_create(const struct protocol *protocol, const char *const *folders);

/* Takes @destination over, and tries it at once. With NULL, it rests again, and the cursors stay. */
void courier_set_destination(Courier *courier, Destination *destination);

/* A batch has been stored in @folder, which need not be one of those. For any thread. */
void courier_tell(Courier *courier, const char *folder, const struct batch_place *place);

/* FALSE while it has no destination. */
gboolean courier_figures(Courier *courier, CourierFigures *figures);
void courier_figures_clear(CourierFigures *figures);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CourierFigures, courier_figures_clear)

/* After the last batch. Gives them all a moment to send what is left, and then destroys them and @couriers. */
void courier_finish_all(GPtrArray *couriers);
