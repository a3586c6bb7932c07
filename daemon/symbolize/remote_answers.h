/* SPDX-License-Identifier: GPL-2.0 */
/* What a collector has said of files and their offsets. It has no lock. */
#pragma once

#include "daemon/symbolize/index.h"
#include "daemon/symbolize/remote_protocol.h"

typedef struct remote_answers RemoteAnswers;

struct answered_place {
	guint64 offset;
	guint depth;
	struct symbol_frame frames[];
};

struct answered_file {
	guint64 edition; /* 0 while the collector has no index */
	const char *problem;
	gint64 due_us, pause_us; /* when to ask whether it has a better one, and the last such pause */
	GHashTable *places;	 /* of struct answered_place, by offset */
};

RemoteAnswers *remote_answers_create(void);
void remote_answers_destroy(RemoteAnswers *answers);

/* Nothing is forgotten singly. Once it is full, its owner begins another. */
gboolean remote_answers_are_full(const RemoteAnswers *answers);

/* NULL if nothing has been said of it. */
const struct answered_file *remote_answers_find(const RemoteAnswers *answers, const char *file_id);

/* @reply is untrusted. FALSE if it does not fit @request. */
gboolean remote_answers_add(RemoteAnswers *answers, const Kstrobe__V1__NamesRequest *request,
			    const Kstrobe__V1__NamesReply *reply);
