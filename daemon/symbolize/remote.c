// SPDX-License-Identifier: GPL-2.0
/*
 * Waiting for the collector is paid from a credit of time, which grows by a quarter of the time that passes. So however
 * slow the collector is, naming keeps up with sampling. One lock guards the answers and the credit, also during a call.
 */
#include "daemon/symbolize/remote.h"

#include "daemon/symbolize/naming.h"
#include "daemon/symbolize/remote_answers.h"
#include "lib/error.h"
#include "lib/protobuf.h"

#define MAX_CREDIT_US	(2 * G_TIME_SPAN_SECOND)
#define MIN_CREDIT_US	G_TIME_SPAN_SECOND /* for a call to begin, unless the last one failed */
#define CREDIT_FRACTION 4

struct remote {
	Symbolizer *symbolizer;
	RemoteFiles *files;

	GMutex lock;
	RemoteAnswers *answers;
	gint64 credit_us, credited_us;
	gboolean is_failing;
};

/* One batch on its way to its names. */
struct naming {
	Remote *remote;
	Profile *batch;
	GArray **offsets; /* of guint64, by binary id: those without a name; or NULL */
	gint64 start_us;
};

Remote *remote_create(Symbolizer *symbolizer)
{
	Remote *remote = g_new(Remote, 1);

	*remote = (Remote){ .symbolizer = symbolizer,
			    .files = remote_files_create(),
			    .answers = remote_answers_create(),
			    .credit_us = MAX_CREDIT_US };
	g_mutex_init(&remote->lock);
	return remote;
}

void remote_destroy(Remote *remote)
{
	remote_files_close(remote->files);
	remote_files_unref(remote->files);
	remote_answers_destroy(remote->answers);
	g_mutex_clear(&remote->lock);
	g_free(remote);
}

void remote_configure(Remote *remote, const struct http_peer *peer, gboolean may_send_files)
{
	remote_files_set_peer(remote->files, may_send_files ? peer : NULL);
	symbolizer_divert(remote->symbolizer, peer ? remote->files : NULL);
}

static const char *file_id_of(const Profile *batch, guint32 binary)
{
	return profile_string(batch, profile_binary(batch, binary)->file_id);
}

static const struct answered_file *answer_for(const struct naming *naming, guint32 binary)
{
	return remote_answers_find(naming->remote->answers, file_id_of(naming->batch, binary));
}

static gboolean lacks_name(const Profile *batch, const struct location *location)
{
	return !location->line && location->kind == FRAME_NATIVE && profile_binary(batch, location->binary)->file_id;
}

static void gather_offsets(const struct naming *naming)
{
	for (guint32 id = 1; id <= intern_count(naming->batch->locations); id++) {
		const struct location *location = profile_location(naming->batch, id);
		GArray **offsets = &naming->offsets[location->binary];

		if (!lacks_name(naming->batch, location))
			continue;
		*offsets = *offsets ?: g_array_new(FALSE, FALSE, sizeof(guint64));
		g_array_append_val(*offsets, location->offset);
	}
}

static char *copy_text(MessagePool *pool, const char *text)
{
	gsize length = MIN(strlen(text), NAMES_MAX_PATH_BYTES);
	const char *end;

	g_utf8_validate_len(text, length, &end);
	return memcpy(message_pool_array(pool, length + 1, 1), text, end - text);
}

/* NULL if there is nothing to ask. It has at most @room offsets. */
static Kstrobe__V1__Question *pose_question(const struct naming *naming, guint32 id, gsize room, MessagePool *pool)
{
	const struct binary *binary = profile_binary(naming->batch, id);
	const struct answered_file *file = answer_for(naming, id);
	gboolean is_due = !file || file->due_us <= naming->start_us;
	const GArray *offsets = naming->offsets[id];
	Kstrobe__V1__Question *question;

	if (!is_due && !file->edition)
		return NULL;
	question = message_pool_message(pool, &kstrobe__v1__question__descriptor);
	question->offsets = message_pool_array(pool, MIN(offsets->len, room), sizeof(guint64));
	for (guint i = 0; i < offsets->len && question->n_offsets < room; i++)
		if (!file || !g_hash_table_contains(file->places, &g_array_index(offsets, guint64, i)))
			question->offsets[question->n_offsets++] = g_array_index(offsets, guint64, i);

	question->file_id = (char *)profile_string(naming->batch, binary->file_id);
	question->build_id = (char *)profile_string(naming->batch, binary->build_id);
	question->path = copy_text(pool, profile_string(naming->batch, binary->path));
	question->can_send = remote_files_can_send(naming->remote->files, question->file_id);
	return is_due || question->n_offsets ? question : NULL;
}

/* NULL if there is nothing to ask. */
static Kstrobe__V1__NamesRequest *pose_request(const struct naming *naming, MessagePool *pool)
{
	Kstrobe__V1__NamesRequest *request = message_pool_message(pool, &kstrobe__v1__names_request__descriptor);
	guint32 count = intern_count(naming->batch->binaries);
	gsize room = NAMES_MAX_OFFSETS;

	request->questions = message_pool_array(pool, NAMES_MAX_QUESTIONS, sizeof(void *));
	for (guint32 id = 1; id <= count && room && request->n_questions < NAMES_MAX_QUESTIONS; id++) {
		Kstrobe__V1__Question *question = naming->offsets[id] ? pose_question(naming, id, room, pool) : NULL;

		if (!question)
			continue;
		request->questions[request->n_questions++] = question;
		room -= question->n_offsets;
	}
	return request->n_questions ? request : NULL;
}

static gboolean ask(Remote *remote, const struct http_peer *peer, const Kstrobe__V1__NamesRequest *request,
		    MessagePool *pool, GError **error)
{
	guint8 *packed = g_malloc(protobuf_c_message_get_packed_size(&request->base));
	g_autoptr(GBytes) body = g_bytes_new_take(packed, protobuf_c_message_pack(&request->base, packed));
	const struct http_call call = { .path = ROUTE_SYMBOL_NAMES,
					.headers =
						(const char *const[]){ "Content-Type: application/x-protobuf", NULL },
					.body = body,
					.timeout_ms = remote->credit_us / G_TIME_SPAN_MILLISECOND,
					.max_reply_bytes = (gsize)2 * NAMES_FULL_REPLY_BYTES };
	g_autoptr(GBytes) bytes = http_request(peer, &call, error);
	const Kstrobe__V1__NamesReply *reply =
		bytes ? message_pool_unpack(pool, &kstrobe__v1__names_reply__descriptor, g_bytes_get_data(bytes, NULL),
					    g_bytes_get_size(bytes), error)
		      : NULL;

	if (!reply)
		return FALSE;
	if (!remote_answers_add(remote->answers, request, reply))
		return error_failed(error, "its answer does not fit the question");
	for (gsize i = 0; i < reply->n_answers; i++)
		if (reply->answers[i]->send)
			remote_files_send(remote->files, request->questions[i]->file_id);
	return TRUE;
}

/* FALSE if questions are left. */
static gboolean ask_all(const struct naming *naming, const struct http_peer *peer)
{
	Remote *remote = naming->remote;

	for (;;) {
		g_autoptr(MessagePool) pool = message_pool_create();
		const Kstrobe__V1__NamesRequest *request = pose_request(naming, pool);
		gint64 begun_us = g_get_monotonic_time();
		g_autoptr(GError) error = NULL;

		if (!request || remote->credit_us < (remote->is_failing ? MAX_CREDIT_US : MIN_CREDIT_US) ||
		    remote_answers_are_full(remote->answers))
			return !request;
		if (!ask(remote, peer, request, pool, &error) && !remote->is_failing)
			notice("batches go on without names from the collector: %s", error->message);
		remote->credit_us -= g_get_monotonic_time() - begun_us;
		remote->is_failing = error != NULL;
		if (error)
			return FALSE;
	}
}

static void apply_answers(const struct naming *naming)
{
	Profile *batch = naming->batch;
	g_autofree guint32 *lines = g_new(guint32, intern_count(batch->locations) + 1);

	for (guint32 id = 0; id <= intern_count(batch->locations); id++) {
		const struct location *location = profile_location(batch, id);
		const struct answered_file *file =
			lacks_name(batch, location) ? answer_for(naming, location->binary) : NULL;
		const struct answered_place *place = file ? g_hash_table_lookup(file->places, &location->offset) : NULL;

		lines[id] = place ? naming_add_frames(batch, place->frames, place->depth) : location->line;
	}
	profile_set_lines(batch, lines);

	for (guint32 id = 1; id <= intern_count(batch->binaries); id++)
		if (naming->offsets[id] && answer_for(naming, id))
			naming_complain(batch, id, answer_for(naming, id)->problem);
}

void remote_name(Remote *remote, const struct http_peer *peer, KernelSymbols *kernel, Profile *batch)
{
	guint32 count = intern_count(batch->binaries);
	g_autofree SymbolIndex **no_indexes = g_new0(SymbolIndex *, count + 1);
	g_autofree GArray **offsets = g_new0(GArray *, count + 1);
	struct naming naming = { remote, batch, offsets, 0 };

	naming_apply(batch, no_indexes, kernel);
	gather_offsets(&naming);

	g_mutex_lock(&remote->lock);
	naming.start_us = g_get_monotonic_time();
	remote->credit_us =
		MIN(remote->credit_us + (naming.start_us - remote->credited_us) / CREDIT_FRACTION, MAX_CREDIT_US);
	remote->credited_us = naming.start_us;
	if (!ask_all(&naming, peer))
		profile_add_notice(batch, "the collector did not give all names in time, so a host's schemas may have "
					  "missed frames; its queries add the names");
	apply_answers(&naming);
	if (remote_answers_are_full(remote->answers)) {
		remote_answers_destroy(remote->answers);
		remote->answers = remote_answers_create();
	}
	g_mutex_unlock(&remote->lock);

	for (guint32 id = 1; id <= count; id++)
		g_clear_pointer(&offsets[id], g_array_unref);
}
