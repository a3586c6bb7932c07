// SPDX-License-Identifier: GPL-2.0
#include "lib/format/timeline_labels.h"

#include <string.h>

#include "lib/format/json.h"
#include "lib/query/match.h"

#define NONE G_MAXUINT32
/* Past this a double loses digits, so such a number is sent as a text. */
#define MAX_EXACT ((gint64)1 << 53)

enum {
	SET_THREAD,
	SET_WAKER,
	SET_REQUEST,
	SET_END, /* in MEMBER */
	MEMBER,
	LABEL_KEY,
	LABEL_TEXT,
	LABEL_NUMBER,
};

static const char *const column_names[TIMELINE_LABEL_COLUMNS] = {
	"set_thread", "set_waker", "set_request", "set_end", "member", "label_key", "label_text", "label_number",
};

/* What a request and all its samples have in common. Programs need not give ids, so the latency helps. */
struct request_key {
	const char *host, *endpoint;
	gint64 pid, id, latency_ns;
};

struct timeline_labels {
	const Profile *profile;
	const TimedThreads *threads;
	guint32 *indexes;  /* plus 1, by label set */
	guint8 *is_hidden; /* by the string of a key */
	Intern *texts, *labels, *requests;
	GArray *columns[TIMELINE_LABEL_COLUMNS];
};

TimelineLabels *timeline_labels_create(const Profile *profile, const TimedThreads *threads)
{
	TimelineLabels *labels = g_new(TimelineLabels, 1);

	*labels = (TimelineLabels){ .profile = profile,
				    .threads = threads,
				    .indexes = g_new0(guint32, intern_count(profile->label_sets) + 1),
				    .is_hidden = g_new0(guint8, intern_count(profile->strings) + 1),
				    .texts = intern_create(),
				    .labels = intern_create(),
				    .requests = intern_create() };
	for (guint32 id = 1; id <= intern_count(profile->strings); id++) {
		const char *key = profile_string(profile, id);

		/* The batches' own labels are among the samples' where batches differ. */
		labels->is_hidden[id] =
			timed_thread_has_key(key) ||
			g_strv_contains((const char *const[]){ LABEL_HOST, LABEL_SERVICE, LABEL_TIME, "kernel", "arch",
							       LABEL_RUN, LABEL_STARTED_BY, NULL },
					key);
	}
	for (guint i = 0; i < TIMELINE_LABEL_COLUMNS; i++)
		labels->columns[i] = g_array_new(FALSE, FALSE, i == LABEL_NUMBER ? sizeof(double) : sizeof(guint32));
	return labels;
}

void timeline_labels_destroy(TimelineLabels *labels)
{
	for (guint i = 0; i < TIMELINE_LABEL_COLUMNS; i++)
		g_array_unref(labels->columns[i]);
	intern_destroy(labels->texts);
	intern_destroy(labels->labels);
	intern_destroy(labels->requests);
	g_free(labels->indexes);
	g_free(labels->is_hidden);
	g_free(labels);
}

static void append(TimelineLabels *labels, guint column, guint32 number)
{
	g_array_append_val(labels->columns[column], number);
}

static guint32 add_text(TimelineLabels *labels, const char *text)
{
	return intern_add(labels->texts, text, strlen(text) + 1) - 1;
}

static guint32 add_value(TimelineLabels *labels, const struct label *label)
{
	g_autofree char *digits = NULL;

	if (label->text != LABEL_IS_NUMBER)
		return add_text(labels, profile_string(labels->profile, label->text));
	if (label->number > -MAX_EXACT && label->number < MAX_EXACT)
		return NONE;
	digits = g_strdup_printf("%" G_GINT64_FORMAT, label->number);
	return add_text(labels, digits);
}

static guint32 add_label(TimelineLabels *labels, const struct label *label)
{
	guint32 id = intern_add(labels->labels, label, sizeof(*label));
	double number = (double)label->number;

	if (id > labels->columns[LABEL_KEY]->len) {
		append(labels, LABEL_KEY, add_text(labels, profile_string(labels->profile, label->key)));
		append(labels, LABEL_TEXT, add_value(labels, label));
		g_array_append_val(labels->columns[LABEL_NUMBER], number);
	}
	return id - 1;
}

static guint32 add_request(TimelineLabels *labels, guint32 set)
{
	const struct timed_thread *thread = labels->threads->owners[set];
	struct request_key key = { thread->host, profile_label_text(labels->profile, set, LABEL_ENDPOINT), thread->pid,
				   profile_label_number(labels->profile, set, LABEL_REQUEST_ID),
				   profile_label_number(labels->profile, set, LABEL_LATENCY) };

	return *key.endpoint || key.id || key.latency_ns ? intern_add(labels->requests, &key, sizeof(key)) - 1 : NONE;
}

guint32 timeline_labels_add(TimelineLabels *labels, guint32 label_set)
{
	const struct timed_thread *waker = labels->threads->wakers[label_set];
	const struct label *members;
	gsize count;

	if (labels->indexes[label_set])
		return labels->indexes[label_set] - 1;

	members = profile_label_set(labels->profile, label_set, &count);
	for (gsize i = 0; i < count; i++)
		if (!labels->is_hidden[members[i].key])
			append(labels, MEMBER, add_label(labels, &members[i]));
	append(labels, SET_THREAD, labels->threads->owners[label_set]->index);
	append(labels, SET_WAKER, waker ? waker->index : NONE);
	append(labels, SET_REQUEST, add_request(labels, label_set));
	append(labels, SET_END, labels->columns[MEMBER]->len);
	labels->indexes[label_set] = labels->columns[SET_END]->len;
	return labels->indexes[label_set] - 1;
}

void timeline_labels_list(const TimelineLabels *labels, json_t *head, struct column columns[TIMELINE_LABEL_COLUMNS])
{
	json_t *texts = json_array();

	for (guint32 id = 1; id <= intern_count(labels->texts); id++)
		json_array_append_new(texts, json_of_name(intern_key(labels->texts, id, NULL)));
	json_object_set_new(head, "texts", texts);
	for (guint i = 0; i < TIMELINE_LABEL_COLUMNS; i++)
		columns[i] = (struct column){ column_names[i], i == LABEL_NUMBER ? COLUMN_F64 : COLUMN_U32,
					      labels->columns[i]->data, labels->columns[i]->len };
}
