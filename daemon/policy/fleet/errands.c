// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/fleet/errands.h"

#include "daemon/policy/fleet/handout.h"
#include "lib/error.h"
#include "lib/quantity.h"

/* One that has ended is told for this long after a collector last named it, since another may lag behind. */
#define KEPT_NS	      (600 * NS_PER_SECOND)
#define MAX_ERRANDS   128
#define MAX_WHY_BYTES 512

#define STATE(name) KSTROBE__V1__PROGRESS__STATE__##name

struct errand {
	char *id;
	Run *run; /* NULL once it has ended */
	Kstrobe__V1__Progress__State state;
	char *why;
	guint64 samples, named_ns;
};

static void destroy_errand(void *data)
{
	struct errand *errand = data;

	g_free(errand->id);
	g_free(errand->why);
	g_free(errand);
}

Errands *errands_create(void)
{
	return g_ptr_array_new_with_free_func(destroy_errand);
}

static void set_state(struct errand *errand, Kstrobe__V1__Progress__State state, const char *why)
{
	g_free(errand->why);
	errand->why = g_strndup(why, MAX_WHY_BYTES);
	errand->state = state;
}

static gboolean check(const Kstrobe__V1__Errand *wish, char *const *flags, const Config *config, GError **error)
{
	g_autofree char *longest = quantity_describe_duration(config->budget.duration_ns);

	if (!config->collector.takes_runs)
		return error_failed(error, "its config has collector.take-runs off");
	return handout_check_run(flags, wish->service, wish->duration_ns, wish->priority, error) &&
	       (wish->duration_ns <= config->budget.duration_ns ||
		error_failed(error, "the run is longer than its budget.duration, %s", longest));
}

/* A service that the config lacks is a label's value. That of a unit or a container leads to cgroups. */
static Run *submit(Runs *runs, const Kstrobe__V1__Errand *wish, char *const *flags, GError **error)
{
	char *names[] = { wish->service, NULL };
	const struct service in_cgroups = { .name = wish->service, .units = names, .containers = names };
	const struct service anywhere = { .name = wish->service, .executables = names };
	struct order order = { .name = wish->id,
			       .started_by = STARTED_BY_REQUEST,
			       .service = config_find_service(runs->config, wish->service),
			       .flags = flags,
			       .duration_ns = wish->duration_ns,
			       .priority = wish->priority };

	if (*wish->service && !order.service) {
		g_autoptr(Census) census = census_create();
		g_auto(GStrv) cgroups = g_regex_match_simple("\\.|^[0-9a-f]{64}$", wish->service, G_REGEX_RAW, 0)
						? run_cgroups_for(&in_cgroups, census)
						: NULL;

		order.service = cgroups && *cgroups ? &in_cgroups : &anywhere;
	}
	return runs_submit(runs, &order, error);
}

static void begin(Errands *errands, const Kstrobe__V1__Errand *wish, Runs *runs)
{
	g_autofree char **flags = g_new0(char *, wish->n_flags + 1);
	struct errand *errand = g_new(struct errand, 1);
	g_autoptr(GError) error = NULL;

	*errand = (struct errand){ .id = g_strdup(wish->id), .state = STATE(WAITING), .named_ns = clock_now_ns() };
	g_ptr_array_add(errands, errand);
	for (gsize i = 0; i < wish->n_flags; i++)
		flags[i] = wish->flags[i];

	if (wish->must_stop)
		error_failed(&error, "the run was cancelled before it began");
	else if (check(wish, flags, runs->config, &error))
		errand->run = submit(runs, wish, flags, &error);
	if (error) {
		notice("the collector's %s is refused: %s", wish->id, error->message);
		set_state(errand, STATE(REFUSED), error->message);
	}
}

static struct errand *find(const Errands *errands, const char *id)
{
	for (guint i = 0; i < errands->len; i++)
		if (g_str_equal(((struct errand *)errands->pdata[i])->id, id))
			return errands->pdata[i];
	return NULL;
}

/* The oldest go first, and leave room for as many as a collector names at once. */
static void forget_ended(Errands *errands, guint64 now_ns)
{
	for (guint i = 0; i < errands->len;) {
		const struct errand *errand = errands->pdata[i];

		if (!errand->run && errand->named_ns < now_ns &&
		    (errands->len > MAX_ERRANDS / 2 || errand->named_ns + KEPT_NS < now_ns))
			g_ptr_array_remove_index(errands, i);
		else
			i++;
	}
}

/* The id becomes a label, and must not pass for the name of a profile's or a user's run. */
static gboolean is_id(const char *id)
{
	return g_regex_match_simple("^run-[\\w-]{1,60}$", id, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

gboolean errands_take(Errands *errands, const Kstrobe__V1__Orders *orders, Runs *runs)
{
	guint64 now_ns = clock_now_ns();
	gboolean has_news = FALSE;

	for (gsize i = 0; i < orders->n_runs; i++) {
		const Kstrobe__V1__Errand *wish = orders->runs[i];
		struct errand *errand = find(errands, wish->id);

		if (!errand && is_id(wish->id) && errands->len < MAX_ERRANDS) {
			begin(errands, wish, runs);
			has_news = TRUE;
		}
		if (errand)
			errand->named_ns = now_ns;
		if (errand && errand->run && wish->must_stop)
			runs_cancel(runs, errand->run, "the run was cancelled");
	}
	forget_ended(errands, now_ns);
	runs_plan(runs);
	return has_news;
}

gboolean errands_note(Errands *errands, const struct news *news)
{
	const Run *run = news->run;
	struct errand *errand = find(errands, run->provenance.name);

	if (!errand || errand->run != run)
		return FALSE;
	if (news->event == RUN_BEGUN)
		set_state(errand, STATE(RUNNING), NULL);
	if (news->event == RUN_FINISHED) {
		set_state(errand, run->description ? STATE(DONE) : STATE(REFUSED),
			  run->error ? run->error->message : run->ticket.why);
		errand->samples = run->batch_samples;
		errand->run = NULL;
		errand->named_ns = clock_now_ns();
	}
	return news->event == RUN_BEGUN || news->event == RUN_FINISHED;
}

void errands_describe(const Errands *errands, Kstrobe__V1__Host *host, MessagePool *pool)
{
	host->runs = message_pool_array(pool, host->n_runs = errands->len, sizeof(void *));
	for (guint i = 0; i < errands->len; i++) {
		const struct errand *errand = errands->pdata[i];
		Kstrobe__V1__Progress *progress = host->runs[i] =
			message_pool_message(pool, &kstrobe__v1__progress__descriptor);

		progress->run = message_pool_text(pool, errand->id);
		progress->state = errand->state;
		progress->why = message_pool_text(pool, errand->state == STATE(WAITING) ? errand->run->ticket.why
											: errand->why);
		progress->samples = errand->samples;
	}
}
