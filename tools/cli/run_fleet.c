// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/run_fleet.h"

#include <jansson.h>
#include <signal.h>

#include "daemon/capture/clock.h"
#include "daemon/sinks/file.h"
#include "lib/batch.h"
#include "lib/error.h"
#include "lib/sum.h"
#include "tools/cli/remote_query.h"

#define RUNS_PATH "/v1/fleet/runs"
#define PAUSE_US  (400 * G_TIME_SPAN_MILLISECOND)
/* For a collector that does not answer, and for batches after the last that came. */
#define PATIENCE_NS (60 * NS_PER_SECOND)
/* Batches have their hosts' time. */
#define CLOCK_SLACK_MS 600000

#define FOR_EACH_HOST(run, host)                                                                             \
	for (gsize host##_index = 0; ((host) = json_array_get(json_object_get(run, "hosts"), host##_index)); \
	     host##_index++)

struct follower {
	const struct http_peer *collector;
	json_t *run; /* as the collector last told it */
	guint64 answered_ns;
	gboolean is_in_outage;
};

static volatile sig_atomic_t is_interrupted;

/* A second signal ends us. */
static void on_signal(int number)
{
	signal(number, SIG_DFL);
	is_interrupted = TRUE;
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static json_int_t number_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static json_t *ask(const struct http_peer *collector, const struct http_call *call, GError **error)
{
	g_autoptr(GBytes) reply = http_request(collector, call, error);
	json_auto_t *run = reply ? json_loads(g_bytes_get_data(reply, NULL), 0, NULL) : NULL;

	if (*text_of(run, "id"))
		return json_incref(run);
	if (reply)
		error_failed(error, "the server's answer is not that of a kstrobe-collector");
	return NULL;
}

static json_t *start(const struct http_peer *collector, const struct fleet_run *run, GError **error)
{
	json_t *flags = json_array();
	json_auto_t *wish = json_pack("{ss ss si si so}", "service", run->service, "duration", run->duration, "hosts",
				      run->hosts, "priority", run->priority, "flags", flags);
	g_autoptr(GBytes) body = NULL;
	char *text;

	for (char *const *flag = run->flags; wish && *flag; flag++)
		if (json_array_append_new(flags, json_string(*flag)))
			g_clear_pointer(&wish, json_decref);
	if (!wish) {
		error_usage(error, "the flags of a run on a fleet must be UTF-8");
		return NULL;
	}
	text = json_dumps(wish, JSON_COMPACT);
	body = g_bytes_new_take(text, strlen(text));
	return ask(collector,
		   &(struct http_call){ .path = RUNS_PATH,
					.headers = (const char *const[]){ "Content-Type: application/json", NULL },
					.body = body },
		   error);
}

/* What there is to say of a host beyond the counts, or NULL. */
static char *remark_on(const json_t *host)
{
	const char *state = text_of(host, "state"), *why = text_of(host, "why");

	if (!*why)
		return NULL;
	return g_strdup_printf("%s, since %s", g_str_equal(state, "done") ? "ended early" : state, why);
}

/* @remarks has a list of hosts for each remark. */
static void add_remark(json_t *remarks, const char *remark, const json_t *host)
{
	const char *others = text_of(remarks, remark);

	json_object_set_new(remarks, remark,
			    json_sprintf("%s%s%s", others, *others ? ", " : "", text_of(host, "name")));
}

static void tell_progress(const json_t *run, const json_t *before)
{
	const json_t *states = json_object_get(run, "states"), *host;
	json_auto_t *remarks = json_object();
	const char *remark;
	json_t *names;

	FOR_EACH_HOST(run, host)
	{
		g_autofree char *now = remark_on(host);
		g_autofree char *earlier = remark_on(json_array_get(json_object_get(before, "hosts"), host_index));

		if (now && g_strcmp0(now, earlier))
			add_remark(remarks, now, host);
	}
	json_object_foreach(remarks, remark, names)
		notice("%s: %s", json_string_value(names), remark);

	if (!json_equal(states, json_object_get(before, "states")))
		notice("%lld not yet reached, %lld waiting, %lld running, %lld done, %lld refused, %lld lost",
		       number_of(states, "offered"), number_of(states, "waiting"), number_of(states, "running"),
		       number_of(states, "done"), number_of(states, "refused"), number_of(states, "lost"));
}

/* The run is in the store, so it outlasts a collector's restart. Takes @failure over. */
static gboolean bear(struct follower *follower, GError *failure, GError **error)
{
	if (failure && ((failure->domain == HTTP_ERROR && failure->code < 500) ||
			clock_now_ns() > follower->answered_ns + PATIENCE_NS)) {
		g_propagate_prefixed_error(
			error, failure,
			"`kstrobe query --server URL --run %s` may have the result: ", text_of(follower->run, "id"));
		return FALSE;
	}
	if (failure && !follower->is_in_outage)
		notice("trying again: %s", failure->message);
	if (!failure)
		follower->answered_ns = clock_now_ns();
	follower->is_in_outage = failure != NULL;
	g_clear_error(&failure);
	return TRUE;
}

static gboolean follow(struct follower *follower, GError **error)
{
	g_autofree char *id = g_uri_escape_string(text_of(follower->run, "id"), NULL, FALSE);
	g_autofree char *path = g_strconcat(RUNS_PATH "/", id, NULL);
	gboolean is_cancelled = FALSE;

	while (!json_is_true(json_object_get(follower->run, "ended"))) {
		GError *failure = NULL;
		gboolean cancels;
		json_t *run;

		g_usleep(PAUSE_US);
		cancels = is_interrupted && !is_cancelled;
		run = ask(follower->collector, &(struct http_call){ .method = cancels ? "DELETE" : NULL, .path = path },
			  &failure);
		if (!bear(follower, failure, error))
			return FALSE;
		if (!run)
			continue;
		if (cancels)
			notice("cancelled; waiting for what the hosts have taken, unless you interrupt again");
		is_cancelled |= cancels;
		tell_progress(run, follower->run);
		json_decref(follower->run);
		follower->run = run;
	}
	is_interrupted &= !is_cancelled;
	return TRUE;
}

/* By host, and in all. */
static json_t *count_samples(const Profile *sum, guint64 *total)
{
	json_t *counts = json_object();

	*total = 0;
	for (guint i = 0; i < sum->series->len; i++) {
		const GArray *entries = ((const struct series *)sum->series->pdata[i])->entries;

		for (guint j = 0; j < entries->len; j++) {
			const struct entry *entry = &g_array_index(entries, struct entry, j);
			const char *host = profile_label_text(sum, entry->label_set, "host");
			guint64 count = number_of(counts, host);

			sum_add(total, entry->samples);
			sum_add(&count, entry->samples);
			json_object_set_new(counts, host, json_integer((json_int_t)count));
		}
	}
	return counts;
}

static gboolean has_arrived(const json_t *host, const json_t *counts)
{
	return number_of(counts, text_of(host, "name")) >= number_of(host, "samples");
}

static gboolean have_all_arrived(const json_t *run, const json_t *counts)
{
	const json_t *host;

	FOR_EACH_HOST(run, host)
	{
		if (!has_arrived(host, counts))
			return FALSE;
	}
	return TRUE;
}

/* Each host has said how many samples it took, and sends them on its own. */
static Profile *gather(struct follower *follower, gboolean keeps_times, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(Selection) selection = selection_create(NULL, NULL, FALSE, NULL);
	gint64 since_ms = MAX(number_of(follower->run, "created_ms") - CLOCK_SLACK_MS, 1);
	Wish *wish = wish_of_selection(pool, selection, (struct time_range){ since_ms * (gint64)NS_PER_MS, G_MAXINT64 },
				       text_of(follower->run, "id"));
	guint64 grown_ns = clock_now_ns(), most = 0;

	wish->keeps_all_labels = TRUE;
	wish->wants_timelines = keeps_times;
	for (guint tries = 1;; tries++) {
		GError *failure = NULL;
		g_autoptr(Profile) sum = remote_query(follower->collector, wish, selection, &failure);
		guint64 total = 0;
		json_auto_t *counts = sum ? count_samples(sum, &total) : NULL;

		if (!bear(follower, failure, error))
			return NULL;
		grown_ns = total > most ? clock_now_ns() : grown_ns;
		most = MAX(most, total);
		if (sum && (have_all_arrived(follower->run, counts) || is_interrupted ||
			    clock_now_ns() > grown_ns + PATIENCE_NS))
			return g_steal_pointer(&sum);
		if (tries == 4)
			notice("waiting for the hosts' batches; an interrupt takes those that have arrived");
		g_usleep(MIN(tries, 5) * PAUSE_US);
	}
}

/* As notices, which stay with the recording. Returns how many hosts are there whole. */
static gsize note_gaps(const json_t *run, Profile *sum)
{
	gsize whole = 0, all = json_array_size(json_object_get(run, "hosts"));
	json_auto_t *remarks = json_object();
	guint64 total;
	json_auto_t *counts = count_samples(sum, &total);
	const json_t *host;
	const char *remark;
	json_t *names;

	FOR_EACH_HOST(run, host)
	{
		g_autofree char *own = remark_on(host);

		if (own)
			add_remark(remarks, own, host);
		if (!has_arrived(host, counts))
			add_remark(remarks, "not all of its batches have reached the collector", host);
		whole += !own && has_arrived(host, counts) && g_str_equal(text_of(host, "state"), "done");
	}
	if (whole < all) {
		g_autofree char *text =
			g_strdup_printf("the result is partial: it has the whole run of %zu of %zu hosts", whole, all);

		profile_add_notice(sum, text);
	}
	json_object_foreach(remarks, remark, names) {
		g_autofree char *text = g_strdup_printf("%s: %s", json_string_value(names), remark);

		profile_add_notice(sum, text);
	}
	return whole;
}

static gboolean write_sum(const json_t *run, Profile *sum, const char *path, GError **error)
{
	gsize whole = note_gaps(run, sum), all = json_array_size(json_object_get(run, "hosts"));
	g_autoptr(GBytes) encoded = batch_encode(sum);
	g_autoptr(FileSink) file = NULL;

	if (!sum->series->len) {
		for (guint i = 0; i < sum->notices->len; i++)
			notice("%s", (const char *)sum->notices->pdata[i]);
		return error_failed(error, "no host has given a sample of %s, so %s is not written", text_of(run, "id"),
				    path);
	}
	file = file_sink_create(path, error);
	if (!file) {
		g_prefix_error(error,
			       "`kstrobe query --server URL --run %s` has the result, but here: ", text_of(run, "id"));
		return FALSE;
	}
	file->sink.write(&file->sink, sum, encoded);
	if (!file_sink_finish(file, error))
		return FALSE;
	notice("wrote the %srun of %zu %s to %s", whole < all ? "partial " : "", all, all == 1 ? "host" : "hosts",
	       file->path);
	return TRUE;
}

gboolean run_fleet(const struct http_peer *collector, const struct fleet_run *run, const char *path, GError **error)
{
	struct follower follower = { .collector = collector };
	g_autoptr(Profile) sum = NULL;
	gboolean is_written;

	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	signal(SIGXFSZ, SIG_IGN);
	follower.run = start(collector, run, error);
	if (!follower.run)
		return FALSE;
	follower.answered_ns = clock_now_ns();
	notice("started %s on %zu of the %d hosts asked for", text_of(follower.run, "id"),
	       json_array_size(json_object_get(follower.run, "hosts")), run->hosts);

	sum = follow(&follower, error) ? gather(&follower, run->keeps_times, error) : NULL;
	is_written = sum && write_sum(follower.run, sum, path, error);
	json_decref(follower.run);
	return is_written;
}
