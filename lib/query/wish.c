// SPDX-License-Identifier: GPL-2.0
#include "lib/query/wish.h"

#include "lib/batch.h"
#include "lib/schema/schema.h"
#include "lib/snapshots.h"

#define NS_PER_MILLISECOND G_GINT64_CONSTANT(1000000)

static gboolean is_among(char **keys, gsize count, const char *key)
{
	for (gsize i = 0; i < count; i++)
		if (g_str_equal(keys[i], key))
			return TRUE;
	return FALSE;
}

static void append(MessagePool *pool, char ***keys, gsize *count, const char *key)
{
	char **longer;

	if (is_among(*keys, *count, key))
		return;
	longer = message_pool_array(pool, *count + 1, sizeof(*longer));
	for (gsize i = 0; i < *count; i++)
		longer[i] = (*keys)[i];
	longer[(*count)++] = (char *)key;
	*keys = longer;
}

void wish_add_key(MessagePool *pool, Wish *wish, const char *key)
{
	char **tested = wish->tested_keys;
	gsize count = wish->n_tested_keys;

	append(pool, &wish->keys, &wish->n_keys, key);
	if (!is_among(tested, count, key))
		return;

	/* Copies of a wish share their lists. */
	wish->tested_keys = message_pool_array(pool, count, sizeof(*tested));
	wish->n_tested_keys = 0;
	for (gsize i = 0; i < count; i++)
		if (!g_str_equal(tested[i], key))
			wish->tested_keys[wish->n_tested_keys++] = tested[i];
}

static void add_tested_key(MessagePool *pool, Wish *wish, const char *key)
{
	if (is_among(wish->keys, wish->n_keys, key))
		return;
	append(pool, &wish->keys, &wish->n_keys, key);
	append(pool, &wish->tested_keys, &wish->n_tested_keys, key);
}

gboolean wish_keeps(const Wish *wish, const char *key)
{
	return wish->keeps_all_labels || is_among(wish->keys, wish->n_keys, key);
}

gboolean wish_only_tests(const Wish *wish, const char *key)
{
	return !wish->keeps_all_labels && is_among(wish->tested_keys, wish->n_tested_keys, key);
}

gboolean wish_tags(const Wish *wish, const char *key)
{
	return is_among(wish->tagged_keys, wish->n_tagged_keys, key);
}

gboolean wish_takes_snapshots(const Wish *wish)
{
	return *wish->event ? snapshots_are_event(wish->event) : !g_ascii_strcasecmp(wish->profiler, PROFILER_HEAP);
}

gboolean wish_takes_run(const Wish *wish, const char *run, const char *started_by)
{
	if (*wish->run)
		return !g_ascii_strcasecmp(wish->run, run) || !g_ascii_strcasecmp(wish->run, started_by);
	return !g_str_equal(started_by, STARTED_BY_REQUEST) && !g_str_equal(started_by, STARTED_BY_TRIGGER);
}

static void add_compared_keys(MessagePool *pool, Wish *wish, const Query *query,
			      void (*add)(MessagePool *pool, Wish *wish, const char *key))
{
	for (guint i = 0; query && i < query->comparisons->len; i++) {
		const struct query_comparison *comparison = query->comparisons->pdata[i];

		if (comparison->field == FIELD_LABEL)
			add(pool, wish, comparison->key.text);
	}
}

static gboolean uses_frames(const Query *query)
{
	return query && query_uses(query, FIELD_FUNCTION, FIELD_KIND);
}

/* Removing frames can bring a marker to the root. Folding and renaming leave both the root's state and labels alone. */
static gboolean rule_needs_frames(const Wish *wish, const struct schema_rule *rule)
{
	if (rule->action != RULE_TAG)
		return rule->action == RULE_REMOVE;
	return (rule->frames[ROLE_SELF] || uses_frames(rule->where)) &&
	       (wish_keeps(wish, rule->key) || (rule->place_key && wish_keeps(wish, rule->place_key)));
}

static gboolean schemas_need_frames(const Wish *wish, const GPtrArray *schemas)
{
	for (guint i = 0; schemas && i < schemas->len; i++) {
		const GArray *rules = ((const Schema *)schemas->pdata[i])->rules;

		for (guint j = 0; j < rules->len; j++)
			if (rule_needs_frames(wish, &g_array_index(rules, struct schema_rule, j)))
				return TRUE;
	}
	return FALSE;
}

void wish_add_schemas(MessagePool *pool, Wish *wish, const GPtrArray *schemas)
{
	for (guint i = 0; schemas && i < schemas->len; i++) {
		const GArray *rules = ((const Schema *)schemas->pdata[i])->rules;

		for (guint j = 0; j < rules->len; j++) {
			const struct schema_rule *rule = &g_array_index(rules, struct schema_rule, j);

			add_compared_keys(pool, wish, rule->where, wish_add_key);
			if (rule->key)
				append(pool, &wish->tagged_keys, &wish->n_tagged_keys, rule->key);
			if (rule->place_key)
				append(pool, &wish->tagged_keys, &wish->n_tagged_keys, rule->place_key);
		}
	}
	wish->drops_frames = wish->drops_frames && !schemas_need_frames(wish, schemas);
}

static gint64 round_up_to_ms(gint64 ns)
{
	return ns / NS_PER_MILLISECOND + (ns % NS_PER_MILLISECOND > 0);
}

static gint64 greatest_divisor(gint64 a, gint64 b)
{
	return b ? greatest_divisor(b, a % b) : a;
}

/* Each cut is the first millisecond at which a comparison has its other result. */
static void add_times(MessagePool *pool, Wish *wish, const Query *query, gint64 start_unix_ns)
{
	wish->cuts_unix_ms = message_pool_array(pool, query->comparisons->len, sizeof(*wish->cuts_unix_ms));
	for (guint i = 0; i < query->comparisons->len; i++) {
		const struct query_comparison *comparison = query->comparisons->pdata[i];
		gint64 bound = match_time_bound(comparison, start_unix_ns);

		if (comparison->field != FIELD_TIME)
			continue;
		if (comparison->test == TEST_GREATER || comparison->test == TEST_LESS_OR_EQUAL)
			bound += bound < G_MAXINT64;
		wish->cuts_unix_ms[wish->n_cuts_unix_ms++] = round_up_to_ms(bound);
	}
	for (guint i = 0; i < query->keys->len; i++) {
		const struct query_key *key = &g_array_index(query->keys, struct query_key, i);

		if (key->field == FIELD_TIME)
			wish->bucket_ms = greatest_divisor(
				wish->bucket_ms, key->width % NS_PER_MILLISECOND ? 1 : key->width / NS_PER_MILLISECOND);
	}
}

/* It lacks the keys of the condition, and the schemas. */
static Wish *begin_wish(MessagePool *pool, Selection *selection, struct time_range range, const char *run)
{
	Wish *wish = message_pool_message(pool, &kstrobe__v1__wish__descriptor);
	const Query *query = selection->query;

	selection->windows.start_unix_ns = range.since_unix_ns;
	wish->since_unix_ms = round_up_to_ms(range.since_unix_ns);
	wish->until_unix_ms = round_up_to_ms(range.until_unix_ns);
	wish->run = (char *)(run ?: "");
	wish->where = query->where ? query->where_text->str : "";

	for (guint i = 0; i < query->keys->len; i++)
		if (g_array_index(query->keys, struct query_key, i).field == FIELD_LABEL)
			wish_add_key(pool, wish, g_array_index(query->keys, struct query_key, i).key.text);
	add_times(pool, wish, query, range.since_unix_ns);
	return wish;
}

Wish *wish_of_selection(MessagePool *pool, Selection *selection, struct time_range range, const char *run)
{
	Wish *wish = begin_wish(pool, selection, range, run);

	add_compared_keys(pool, wish, selection->query, wish_add_key);
	wish_add_schemas(pool, wish, selection->schemas);
	return wish;
}

static gboolean can_drop_frames(const Presenter *presenter)
{
	const struct format *format = presenter->format;
	const Query *query = presenter->selection->query;

	for (guint i = 0; i < query->keys->len; i++)
		if (!view_key_is_label(g_array_index(query->keys, struct query_key, i).name))
			return FALSE;
	if (uses_frames(query))
		return FALSE;
	return format->write == format_survey ||
	       (query->keys->len && (format->write == format_top || format->write == format_json));
}

Wish *wish_of_presenter(MessagePool *pool, const Presenter *presenter, struct time_range range, const char *run)
{
	Wish *wish = begin_wish(pool, presenter->selection, range, run);
	const struct format *format = presenter->format;

	wish->event = presenter->event ?: "";
	wish->profiler = presenter->profiler ?: "";
	wish->wants_timelines = !!(format->flags & FORMAT_TIMES);
	wish->keeps_all_labels = !!(format->flags & FORMAT_ALL_LABELS);
	wish->drops_frames = can_drop_frames(presenter);
	if (presenter_root_label(presenter))
		wish_add_key(pool, wish, presenter_root_label(presenter));
	if (format->write == format_survey)
		wish->event = wish->profiler = "";
	if (format->write == format_latency) {
		wish->profiler = presenter->profiler ?: PROFILER_REQUESTS;
		wish_add_key(pool, wish, LABEL_ENDPOINT);
		wish_add_key(pool, wish, LABEL_SPAN);
		wish_add_key(pool, wish, LABEL_LATENCY);
		wish_add_key(pool, wish, LABEL_CALL_LATENCY);
	}
	add_compared_keys(pool, wish, presenter->selection->query, add_tested_key);
	wish_add_schemas(pool, wish, presenter->selection->schemas);
	return wish;
}

Wish *wish_of_frames(MessagePool *pool, const Wish *wish)
{
	Wish *frames = message_pool_message(pool, &kstrobe__v1__wish__descriptor);

	*frames = *wish;
	frames->keeps_all_labels = frames->drops_frames = FALSE;
	/* This keeps rollups out, which reach further back than the labels do. */
	add_tested_key(pool, frames, LABEL_HOST);
	return frames;
}

void wish_finish(const Wish *wish, Selection *selection, Profile *sum)
{
	if (wish->wants_timelines)
		selection_mark(selection, sum);
}

const char *wish_explain_nothing(const Wish *wish, const Profile *sum)
{
	if (sum->notices->len)
		return sum->notices->pdata[0];
	if (wish->wants_timelines)
		return "the collector has no timeline of that time and run; `kstrobe run --timeline` takes one";
	return *wish->run ? "the collector has no batch of that time and run"
			  : "the collector has no batch of that time";
}

GBytes *wish_pack_sum(const Profile *sum)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GBytes) batch = batch_pack(sum);
	Kstrobe__V1__Sum message = KSTROBE__V1__SUM__INIT;

	message.batch.data = (guint8 *)g_bytes_get_data(batch, &message.batch.len);
	MESSAGE_ALLOCATE(pool, &message, left_out_weight, sum->series->len);
	MESSAGE_ALLOCATE(pool, &message, left_out_samples, sum->series->len);
	for (guint i = 0; i < sum->series->len; i++) {
		message.left_out_weight[i] = ((const struct series *)sum->series->pdata[i])->left_out.weight;
		message.left_out_samples[i] = ((const struct series *)sum->series->pdata[i])->left_out.samples;
	}
	return message_pack(&message.base);
}

Profile *wish_unpack_sum(GBytes *bytes, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__Sum *message = message_pool_unpack(
		pool, &kstrobe__v1__sum__descriptor, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
	Profile *sum = message ? batch_decode(message->batch.data, message->batch.len, error) : NULL;

	for (guint i = 0;
	     sum && i < MIN(sum->series->len, MIN(message->n_left_out_weight, message->n_left_out_samples)); i++)
		series_leave_out(sum->series->pdata[i], (struct entry){ .weight = message->left_out_weight[i],
									.samples = message->left_out_samples[i] });
	return sum;
}
