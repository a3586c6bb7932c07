// SPDX-License-Identifier: GPL-2.0
/*
 * The main thread sets the destination and reads the figures, and the spools' threads add news, all under the lock.
 * The courier's own thread holds that only in catch_up(), in its waits and to set a text, and never across I/O.
 */
#include "daemon/sinks/push/courier.h"

#include "daemon/capture/clock.h"
#include "daemon/sinks/push/backlog.h"
#include "lib/error.h"

#define FIRST_PAUSE_US	  (G_USEC_PER_SEC / 2)
#define LONGEST_PAUSE_US  (15 * (gint64)G_USEC_PER_SEC)
#define LONGEST_ASKED_S	  300
#define RATE_PAUSE_US	  (G_USEC_PER_SEC / 4)
#define FLUSH_US	  (2 * (gint64)G_USEC_PER_SEC)
#define CANCEL_US	  (2 * (gint64)G_USEC_PER_SEC)
#define LOAD_BYTES	  (1U << 20)
#define MAX_PROBLEM_CHARS 400

enum outcome {
	ACCEPTED,
	REFUSED,   /* for good */
	ABANDONED, /* since the courier is to rest, or to end */
};

struct news {
	guint folder;
	struct batch_place place; /* owns its path */
};

/* The figures that the thread counts. */
struct tally {
	guint64 sent, sent_bytes, refused, failed_attempts;
	guint64 held, held_bytes; /* taken from a backlog, and not answered for */
	struct backlog_figures backlog;
	gboolean is_over_rate;
};

struct courier {
	const struct protocol *protocol;
	GStrv folders;
	GThread *thread;
	gint is_cancelled; /* atomic; ends the request that is under way */

	/* The thread's. */
	GPtrArray *backlogs; /* by folder; empty until all are open */
	struct tally tally;
	struct allowance allowance;
	gint64 pause_us;
	gboolean is_failing, is_refused, is_losing; /* and has said so */

	GMutex lock; /* guards all below */
	GCond changed;
	Destination *destination; /* or NULL */
	gboolean is_woken;	  /* so that a pause ends */
	gboolean is_closing, is_late, has_ended;
	GArray *news;
	struct tally published;
	char *problem, *last_refusal;
};

static void clear_news(void *data)
{
	g_free((char *)((struct news *)data)->place.path);
}

/* NULL if it is to rest or to end. */
static Destination *current_destination(Courier *courier)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&courier->lock);

	g_atomic_int_set(&courier->is_cancelled, FALSE);
	courier->is_woken = FALSE;
	return courier->destination && !courier->is_late ? destination_ref(courier->destination) : NULL;
}

/* Brings the backlogs up to date, and publishes the figures. */
static void catch_up(Courier *courier)
{
	guint64 evicted = courier->tally.backlog.evicted;

	for (guint i = 0; i < courier->backlogs->len; i++)
		backlog_prune(courier->backlogs->pdata[i]);
	if (courier->tally.backlog.evicted > evicted && !courier->is_losing) {
		courier->is_losing = TRUE;
		notice("%s: the spool is deleting batches that have not been sent; `kstrobe status` counts them",
		       courier->protocol->name);
	}

	g_mutex_lock(&courier->lock);
	for (guint i = 0; courier->backlogs->len && i < courier->news->len; i++) {
		const struct news *news = &g_array_index(courier->news, struct news, i);

		backlog_add(courier->backlogs->pdata[news->folder], &news->place);
	}
	g_array_set_size(courier->news, 0);
	courier->published = courier->tally;
	g_mutex_unlock(&courier->lock);
}

/* Returns FALSE in place of waiting, if the daemon is ending. */
static gboolean pause_for(Courier *courier, gint64 us)
{
	gint64 until_us = g_get_monotonic_time() + us;
	gboolean is_over = FALSE, goes_on = TRUE;

	while (!is_over) {
		catch_up(courier);
		g_mutex_lock(&courier->lock);
		goes_on = courier->is_woken || !courier->is_closing;
		if (courier->is_woken)
			courier->pause_us = 0;
		is_over = courier->is_woken || courier->is_closing ||
			  (!courier->news->len && !g_cond_wait_until(&courier->changed, &courier->lock, until_us));
		courier->is_woken &= !is_over;
		g_mutex_unlock(&courier->lock);
	}
	return goes_on;
}

static void set_text(Courier *courier, char **text, const GError *error)
{
	g_autofree char *valid = error ? g_utf8_make_valid(error->message, -1) : NULL;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&courier->lock);

	g_free(*text);
	*text = valid ? g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), MAX_PROBLEM_CHARS)) : NULL;
}

/* The jitter keeps a fleet from coming back all at once. @asked_s is the server's Retry-After, or 0. */
static gboolean back_off(Courier *courier, const GError *error, guint asked_s)
{
	gint64 asked_us = MIN(asked_s, LONGEST_ASKED_S) * (gint64)G_USEC_PER_SEC;

	if (!g_atomic_int_get(&courier->is_cancelled)) {
		courier->tally.failed_attempts++;
		set_text(courier, &courier->problem, error);
		if (!courier->is_failing)
			notice("%s: %s; its batches wait in the spool", courier->protocol->name, courier->problem);
		courier->is_failing = TRUE;
	}
	courier->pause_us = CLAMP(2 * courier->pause_us, FIRST_PAUSE_US, LONGEST_PAUSE_US);
	return pause_for(courier, asked_us + (gint64)((double)courier->pause_us * g_random_double_range(0.5, 1)));
}

static void recover(Courier *courier)
{
	if (courier->is_failing)
		notice("%s: batches are being sent again", courier->protocol->name);
	courier->is_failing = FALSE;
	courier->pause_us = 0;
	set_text(courier, &courier->problem, NULL);
}

/* Any other answer may be mended by time or by the config, so the batch is kept. */
static gboolean is_refusal(const struct protocol *protocol, const GError *error)
{
	for (const int *status = protocol->refusals; *status; status++)
		if (g_error_matches(error, HTTP_ERROR, *status))
			return TRUE;
	return FALSE;
}

/* Whether the server has had its last word on the parcel. If so, and @error is set, that was a refusal. */
static gboolean post(Courier *courier, const Destination *destination, const struct parcel *parcel, guint *asked_s,
		     GError **error)
{
	const struct http_call call = { .path = parcel->path,
					.headers = (const char *const *)destination->headers,
					.body = parcel->body,
					.max_reply_bytes = 1 << 20,
					.cancelled = &courier->is_cancelled,
					.retry_after_s = asked_s };
	g_autoptr(GBytes) reply = http_request(&destination->peer, &call, error);

	if (!reply)
		return is_refusal(courier->protocol, *error);
	if (!courier->protocol->check_reply || courier->protocol->check_reply(reply, error))
		courier->tally.sent_bytes += g_bytes_get_size(parcel->body);
	return TRUE;
}

/* Tries until it has an answer. */
static enum outcome deliver(Courier *courier, const struct parcel *parcel, GError **refusal)
{
	for (;;) {
		g_autoptr(Destination) destination = current_destination(courier);
		g_autoptr(GError) error = NULL;
		guint asked_s = 0;

		if (!destination)
			return ABANDONED;
		courier->tally.is_over_rate = !allowance_take(&courier->allowance, g_bytes_get_size(parcel->body),
							      destination->bytes_per_second, clock_now_ns());
		if (courier->tally.is_over_rate) {
			if (!pause_for(courier, RATE_PAUSE_US))
				return ABANDONED;
			continue;
		}

		catch_up(courier);
		if (post(courier, destination, parcel, &asked_s, &error)) {
			recover(courier);
			*refusal = g_steal_pointer(&error);
			return *refusal ? REFUSED : ACCEPTED;
		}
		if (!back_off(courier, error, asked_s))
			return ABANDONED;
	}
}

/* A parcel that is refused does not keep the others back. */
static enum outcome deliver_all(Courier *courier, GBytes *const *frames, guint count, GError **refusal)
{
	g_autoptr(Destination) destination = current_destination(courier);
	g_autoptr(GPtrArray) parcels = protocol_create_parcels();

	if (!destination)
		return ABANDONED;
	if (!courier->protocol->pack(destination, frames, count, parcels, refusal))
		return REFUSED;
	for (guint i = 0; i < parcels->len; i++) {
		g_autoptr(GError) error = NULL;

		if (deliver(courier, parcels->pdata[i], &error) == ABANDONED)
			return ABANDONED;
		if (!*refusal)
			*refusal = g_steal_pointer(&error);
	}
	return *refusal ? REFUSED : ACCEPTED;
}

/* Moves the cursor past frames that have had their answer. */
static void settle(Courier *courier, Backlog *backlog, GBytes *const *frames, guint count, const GError *refusal)
{
	for (guint i = 0; i < count; i++) {
		backlog_pass(backlog, frames[i]);
		courier->tally.held_bytes -= g_bytes_get_size(frames[i]);
	}
	backlog_save(backlog);
	courier->tally.held -= count;
	*(refusal ? &courier->tally.refused : &courier->tally.sent) += count;

	if (refusal)
		set_text(courier, &courier->last_refusal, refusal);
	if (refusal && !courier->is_refused)
		notice("%s: a batch is skipped: %s; `kstrobe status` counts any more", courier->protocol->name,
		       courier->last_refusal);
	courier->is_refused |= refusal != NULL;
}

/* Of frames that are refused together, each gets a try of its own. */
static gboolean carry(Courier *courier, Backlog *backlog, const GPtrArray *frames)
{
	for (guint at = 0, count = frames->len; at < frames->len;) {
		GBytes *const *next = (GBytes *const *)frames->pdata + at;
		g_autoptr(GError) refusal = NULL;

		if (deliver_all(courier, next, count, &refusal) == ABANDONED)
			return FALSE;
		if (refusal && count > 1) {
			count = 1;
			continue;
		}
		settle(courier, backlog, next, count, refusal);
		at += count;
	}
	return TRUE;
}

static gboolean serve_backlog(Courier *courier, Backlog *backlog)
{
	g_autoptr(Destination) destination = current_destination(courier);
	g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_autoptr(GError) error = NULL;

	if (!destination)
		return FALSE;
	if (!backlog_take(backlog, courier->protocol->max_batches, MIN(LOAD_BYTES, destination->bytes_per_second),
			  frames, &error))
		return back_off(courier, error, 0);

	courier->tally.held = frames->len;
	for (guint i = 0; i < frames->len; i++)
		courier->tally.held_bytes += g_bytes_get_size(frames->pdata[i]);
	return carry(courier, backlog, frames);
}

static gboolean open_backlogs(Courier *courier)
{
	while (courier->folders[courier->backlogs->len]) {
		g_autoptr(Destination) destination = current_destination(courier);
		g_autoptr(GError) error = NULL;
		Backlog *backlog = destination ? backlog_open(courier->folders[courier->backlogs->len],
							      courier->protocol->name, &courier->tally.backlog, &error)
					       : NULL;

		if (backlog) {
			g_ptr_array_add(courier->backlogs, backlog);
			continue;
		}
		g_ptr_array_set_size(courier->backlogs, 0);
		if (!destination || !back_off(courier, error, 0))
			return FALSE;
	}
	return TRUE;
}

/* Until there is something to send. FALSE if it is to rest or to end. */
static gboolean await_batches(Courier *courier)
{
	gboolean has_news = TRUE;

	for (catch_up(courier); has_news && !courier->tally.backlog.batches; catch_up(courier)) {
		g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&courier->lock);

		courier->is_losing = FALSE;
		while (!courier->news->len && courier->destination && !courier->is_closing)
			g_cond_wait(&courier->changed, &courier->lock);
		has_news = courier->news->len > 0;
	}
	return has_news;
}

/* The folders take turns. */
static void serve(Courier *courier)
{
	gboolean goes_on = open_backlogs(courier);

	for (guint turn = 0; goes_on && await_batches(courier); turn = (turn + 1) % courier->backlogs->len)
		goes_on = serve_backlog(courier, courier->backlogs->pdata[turn]);

	g_ptr_array_set_size(courier->backlogs, 0);
	courier->tally.held = courier->tally.held_bytes = 0;
	courier->tally.is_over_rate = courier->is_failing = courier->is_refused = FALSE;
	set_text(courier, &courier->problem, NULL);
}

static void *work(void *data)
{
	Courier *courier = data;

	g_mutex_lock(&courier->lock);
	do {
		g_array_set_size(courier->news, 0);
		if (courier->destination) {
			g_mutex_unlock(&courier->lock);
			serve(courier);
			g_mutex_lock(&courier->lock);
		} else if (!courier->is_closing) {
			g_cond_wait(&courier->changed, &courier->lock);
		}
	} while (!courier->is_closing);
	courier->has_ended = TRUE;
	g_cond_broadcast(&courier->changed);
	g_mutex_unlock(&courier->lock);
	return NULL;
}

Courier *courier_create(const struct protocol *protocol, const char *const *folders)
{
	Courier *courier = g_new(Courier, 1);

	*courier = (Courier){ .protocol = protocol,
			      .folders = g_strdupv((char **)folders),
			      .backlogs = g_ptr_array_new_with_free_func((GDestroyNotify)backlog_destroy),
			      .news = g_array_new(FALSE, FALSE, sizeof(struct news)) };
	g_array_set_clear_func(courier->news, clear_news);
	g_mutex_init(&courier->lock);
	g_cond_init(&courier->changed);
	return courier;
}

void courier_set_destination(Courier *courier, Destination *destination)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&courier->lock);
	g_autoptr(Destination) old = courier->destination;

	if (old && (!destination || !g_str_equal(old->peer.url, destination->peer.url)))
		g_atomic_int_set(&courier->is_cancelled, TRUE);
	courier->destination = destination;
	courier->is_woken = TRUE;
	g_cond_broadcast(&courier->changed);
	if (destination && !courier->thread)
		courier->thread = g_thread_new("kstrobe-push", work, courier);
}

void courier_tell(Courier *courier, const char *folder, const struct batch_place *place)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&courier->lock);
	struct news news = { 0, *place };

	if (!courier->thread || !g_strv_contains((const char *const *)courier->folders, folder))
		return;
	while (!g_str_equal(courier->folders[news.folder], folder))
		news.folder++;
	news.place.path = g_strdup(place->path);
	g_array_append_val(courier->news, news);
	g_cond_broadcast(&courier->changed);
}

gboolean courier_figures(Courier *courier, CourierFigures *figures)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&courier->lock);
	const struct tally *tally = &courier->published;

	if (!courier->destination)
		return FALSE;
	*figures = (CourierFigures){ .name = courier->protocol->name,
				     .url = g_strdup(courier->destination->shown),
				     .problem = g_strdup(courier->problem),
				     .last_refusal = g_strdup(courier->last_refusal),
				     .sent = tally->sent,
				     .refused = tally->refused,
				     .evicted = tally->backlog.evicted,
				     .backlog = tally->backlog.batches + tally->held + courier->news->len,
				     .backlog_bytes = tally->backlog.bytes + tally->held_bytes,
				     .sent_bytes = tally->sent_bytes,
				     .failed_attempts = tally->failed_attempts,
				     .is_over_rate = tally->is_over_rate };
	for (guint i = 0; i < courier->news->len; i++)
		figures->backlog_bytes += g_array_index(courier->news, struct news, i).place.bytes;
	return TRUE;
}

void courier_figures_clear(CourierFigures *figures)
{
	g_free(figures->url);
	g_free(figures->problem);
	g_free(figures->last_refusal);
}

static void destroy(Courier *courier)
{
	g_clear_pointer(&courier->thread, g_thread_join);
	g_clear_pointer(&courier->destination, destination_unref);
	g_ptr_array_unref(courier->backlogs);
	g_array_unref(courier->news);
	g_strfreev(courier->folders);
	g_free(courier->problem);
	g_free(courier->last_refusal);
	g_cond_clear(&courier->changed);
	g_mutex_clear(&courier->lock);
	g_free(courier);
}

static void urge(Courier *courier, gboolean is_late)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&courier->lock);

	courier->is_closing = courier->is_woken = TRUE;
	courier->is_late = is_late;
	if (is_late)
		g_atomic_int_set(&courier->is_cancelled, TRUE);
	g_cond_broadcast(&courier->changed);
}

static gboolean await_end(Courier *courier, gint64 until_us)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&courier->lock);

	while (courier->thread && !courier->has_ended && g_cond_wait_until(&courier->changed, &courier->lock, until_us))
		continue;
	return !courier->thread || courier->has_ended;
}

/* A thread that is stuck, as in looking up a name, is left to end with the process. */
void courier_finish_all(GPtrArray *couriers)
{
	gint64 until_us = g_get_monotonic_time() + FLUSH_US;

	for (guint i = 0; i < couriers->len; i++)
		urge(couriers->pdata[i], FALSE);
	for (guint i = 0; i < couriers->len; i++)
		if (!await_end(couriers->pdata[i], until_us))
			urge(couriers->pdata[i], TRUE);
	for (guint i = 0; i < couriers->len; i++)
		if (await_end(couriers->pdata[i], until_us + CANCEL_US))
			destroy(couriers->pdata[i]);
	g_ptr_array_unref(couriers);
}
