// SPDX-License-Identifier: GPL-2.0
/* Answers a daemon that has remote symbols. */
#include "lib/error.h"
#include "lib/protobuf.h"
#include "tools/collector/symbols/handlers.h"
#include "tools/collector/symbols/lookup.h"

/* Of one request, since each is a write to the store. */
#define MAX_CLAIMS 8
/* A frame's or a string's bytes in a reply, at most, beside the text. */
#define FRAME_BYTES  25
#define STRING_BYTES 6

struct answering {
	Symbols *symbols;
	MessagePool *pool;
	GHashTable *company;
	Intern *strings;
	gsize bytes;
	guint claims;
};

static guint32 add_string(struct answering *answering, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	guint32 count = intern_count(answering->strings);
	guint32 id = *valid ? intern_add(answering->strings, valid, strlen(valid) + 1) : 0;

	answering->bytes += id > count ? strlen(valid) + STRING_BYTES : 0;
	return id;
}

static void *copy_to_pool(MessagePool *pool, const void *data, gsize size)
{
	return size ? memcpy(message_pool_array(pool, 1, size), data, size) : NULL;
}

static gboolean add_frames(struct answering *answering, Lookup *lookup, const Kstrobe__V1__Question *question,
			   Kstrobe__V1__Answer *answer, GError **error)
{
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(guint32));
	g_autoptr(GArray) start_lines = g_array_new(FALSE, FALSE, sizeof(guint32));

	answer->depths = message_pool_array(answering->pool, question->n_offsets, sizeof(guint32));
	while (answer->n_depths < question->n_offsets && answering->bytes < NAMES_FULL_REPLY_BYTES) {
		if (!lookup_find(lookup, &(struct location){ .offset = question->offsets[answer->n_depths] }, error))
			return FALSE;
		for (const struct symbol_frame *frame = lookup->frames; frame < lookup->frames + lookup->depth;
		     frame++) {
			const guint32 row[NAMES_FRAME_NUMBERS] = { add_string(answering, frame->name),
								   add_string(answering, frame->linkage_name),
								   add_string(answering, frame->file), frame->line };

			g_array_append_vals(numbers, row, NAMES_FRAME_NUMBERS);
			g_array_append_vals(start_lines, &frame->start_line, 1);
			answering->bytes += FRAME_BYTES;
		}
		answer->depths[answer->n_depths++] = lookup->depth;
	}
	answer->n_frames = numbers->len;
	answer->frames = copy_to_pool(answering->pool, numbers->data, numbers->len * sizeof(guint32));
	answer->n_start_lines = start_lines->len;
	answer->start_lines = copy_to_pool(answering->pool, start_lines->data, start_lines->len * sizeof(guint32));
	return TRUE;
}

/* A host has the sampled file alone. It is asked only if nothing else names that. */
static gboolean claim(struct answering *answering, const struct choice *choice, const Kstrobe__V1__Question *question,
		      Kstrobe__V1__Answer *answer, GError **error)
{
	if (!answering->symbols->claims || !question->can_send || choice->own || choice->files[0] ||
	    answering->claims >= MAX_CLAIMS)
		return TRUE;
	if (!claims_make(answering->symbols->claims, question->file_id, &answer->send, error))
		return FALSE;
	answering->claims += answer->send;
	return TRUE;
}

static guint64 edition_of(const Lookup *lookup)
{
	guint64 edition = 0;

	for (guint i = 0; i < CHOICE_FILES && lookup->choice.files[i] && !lookup->is_lost[i]; i++)
		edition = (edition * 31 + lookup->choice.files[i]->blob.digest) | 1;
	return edition;
}

static gboolean answer_question(struct answering *answering, const Kstrobe__V1__Question *question,
				Kstrobe__V1__Answer *answer, GError **error)
{
	g_auto(Lookup) lookup = { 0 };
	struct identity identity;

	identity_parse(question->file_id, question->build_id, &identity);
	if (!lookup_init(&lookup, answering->symbols, &identity, question->path, answering->company, error) ||
	    (lookup.choice.files[0] && !add_frames(answering, &lookup, question, answer, error)))
		return FALSE;

	answer->edition = edition_of(&lookup);
	answer->is_complete = answer->edition && choice_is_complete(&lookup.choice);
	answer->problem = copy_to_pool(answering->pool, lookup_problem(&lookup), strlen(lookup_problem(&lookup)) + 1);
	return claim(answering, &lookup.choice, question, answer, error);
}

static gboolean check(const Kstrobe__V1__NamesRequest *asked, GHashTable *company, GError **error)
{
	struct identity identity;
	gsize offsets = 0;

	if (asked->n_questions > NAMES_MAX_QUESTIONS)
		return http_fail(error, 413, "a request may ask about at most %u files", NAMES_MAX_QUESTIONS);
	for (gsize i = 0; i < asked->n_questions; i++) {
		if (!identity_parse(asked->questions[i]->file_id, asked->questions[i]->build_id, &identity) ||
		    !*identity.file_id)
			return error_usage(error,
					   "a question needs a file id of 32 digits, and ids are in lower-case hex");
		company_add(company, &identity);
		offsets += asked->questions[i]->n_offsets;
	}
	return offsets <= NAMES_MAX_OFFSETS ||
	       http_fail(error, 413, "a request may have at most %u offsets", NAMES_MAX_OFFSETS);
}

static GBytes *pack(const struct answering *answering, Kstrobe__V1__NamesReply *reply)
{
	MESSAGE_ALLOCATE(answering->pool, reply, strings, intern_count(answering->strings));
	for (guint32 id = 1; id <= reply->n_strings; id++)
		reply->strings[id - 1] = (char *)intern_key(answering->strings, id, NULL);
	return message_pack(&reply->base);
}

gboolean questions_serve(Collector *collector, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GHashTable) company = company_create();
	g_autoptr(Intern) strings = intern_create();
	struct answering answering = { collector->symbols, pool, company, strings, 0, 0 };
	const Kstrobe__V1__NamesRequest *asked = message_pool_unpack(pool, &kstrobe__v1__names_request__descriptor,
								     request->body->data, request->body->len, NULL);
	Kstrobe__V1__NamesReply *reply = message_pool_message(pool, &kstrobe__v1__names_reply__descriptor);

	if (!asked)
		return error_usage(error, "the body is not a kstrobe.v1.NamesRequest");
	if (!check(asked, company, error))
		return FALSE;

	MESSAGE_ALLOCATE(pool, reply, answers, asked->n_questions);
	for (gsize i = 0; i < asked->n_questions; i++) {
		reply->answers[i] = message_pool_message(pool, &kstrobe__v1__answer__descriptor);
		if (!answer_question(&answering, asked->questions[i], reply->answers[i], error))
			return FALSE;
	}
	return request_reply(request, TYPE_PROTOBUF, pack(&answering, reply));
}
