// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/tuner.h"

#include <jansson.h>
#include <math.h>

#include "lib/error.h"

#define NS_PER_HOUR	 (3600.0 * NS_PER_SECOND)
#define SAVE_INTERVAL_NS (300 * NS_PER_SECOND)
#define STATE_VERSION	 1

struct tuner {
	char *path;
	GHashTable *tunings; /* by name */
	guint64 interval_ns, unsaved_ns;
};

static const struct {
	const char *key;
	gsize offset;
} figures[] = {
	{ "samples_per_hour", offsetof(struct tuning, goal.samples_per_hour) },
	{ "base_period", offsetof(struct tuning, goal.base_period) },
	{ "possible_runs", offsetof(struct tuning, goal.possible_runs) },
	{ "probability", offsetof(struct tuning, plan.probability) },
	{ "period", offsetof(struct tuning, plan.period) },
	{ "yield", offsetof(struct tuning, plan.yield) },
	{ "yield_period", offsetof(struct tuning, plan.yield_period) },
	{ "yield_samples", offsetof(struct tuning, plan.yield_samples) },
	{ "exponent", offsetof(struct tuning, plan.exponent) },
	{ "measured_per_hour", offsetof(struct tuning, measured_per_hour) },
	{ "samples", offsetof(struct tuning, samples) },
	{ "sampled_ns", offsetof(struct tuning, sampled_ns) },
	{ "elapsed_ns", offsetof(struct tuning, elapsed_ns) },
	{ "plan_id", offsetof(struct tuning, plan_id) },
};

static void destroy_tuning(void *data)
{
	g_free(((struct tuning *)data)->basis);
	g_free(data);
}

static void save(Tuner *tuner)
{
	json_t *tunings = json_object();
	json_auto_t *state = json_pack("{si so}", "version", STATE_VERSION, "targets", tunings);
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	GHashTableIter iterator;
	struct tuning *tuning;
	char *name;

	g_hash_table_iter_init(&iterator, tuner->tunings);
	while (g_hash_table_iter_next(&iterator, (void **)&name, (void **)&tuning)) {
		json_t *object = json_pack("{ss sI sb}", "basis", tuning->basis, "rounds",
					   (json_int_t)tuning->plan.rounds, "reachable", tuning->plan.is_reachable);

		for (gsize i = 0; i < G_N_ELEMENTS(figures); i++)
			json_object_set_new(object, figures[i].key,
					    json_real(G_STRUCT_MEMBER(double, tuning, figures[i].offset)));
		json_object_set_new(tunings, name, object);
	}

	tuner->unsaved_ns = 0;
	text = json_dumps(state, JSON_INDENT(2) | JSON_SORT_KEYS);
	if (!g_file_set_contents(tuner->path, text, -1, &error))
		notice("the state of the rates is not saved: %s", error->message);
}

static struct tuning *read_tuning(const json_t *object)
{
	struct tuning tuning = { .plan.rounds = json_integer_value(json_object_get(object, "rounds")),
				 .plan.is_reachable = json_is_true(json_object_get(object, "reachable")) };
	const struct rate_plan *plan = &tuning.plan;

	for (gsize i = 0; i < G_N_ELEMENTS(figures); i++)
		G_STRUCT_MEMBER(double, &tuning, figures[i].offset) =
			CLAMP(json_number_value(json_object_get(object, figures[i].key)), 0, 1e18);
	if (plan->probability < 1e-12 || plan->probability > 1 || plan->period < 1 || plan->exponent < 0.1 ||
	    (plan->yield > 0 && plan->yield_period < 1))
		return NULL;
	tuning.basis = g_strdup(json_string_value(json_object_get(object, "basis")) ?: "");
	return g_memdup2(&tuning, sizeof(tuning));
}

static void load(Tuner *tuner)
{
	json_auto_t *state = json_load_file(tuner->path, 0, NULL);
	gboolean is_whole = json_integer_value(json_object_get(state, "version")) == STATE_VERSION;
	json_t *targets = is_whole ? json_object_get(state, "targets") : NULL, *object;
	const char *name;

	json_object_foreach(targets, name, object) {
		struct tuning *tuning = read_tuning(object);

		is_whole &= tuning != NULL;
		if (tuning)
			g_hash_table_insert(tuner->tunings, g_strdup(name), tuning);
	}
	if (!is_whole)
		notice("%s is damaged or from a later kstrobed, so rates start low again", tuner->path);
}

Tuner *tuner_create(const char *path)
{
	Tuner *tuner = g_new(Tuner, 1);

	*tuner = (Tuner){ .path = g_strdup(path),
			  .tunings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_tuning) };
	if (g_file_test(path, G_FILE_TEST_EXISTS))
		load(tuner);
	return tuner;
}

void tuner_destroy(Tuner *tuner)
{
	if (g_hash_table_size(tuner->tunings))
		save(tuner);
	g_hash_table_unref(tuner->tunings);
	g_free(tuner->path);
	g_free(tuner);
}

/* The controller measures, so it does not matter that a frequency of events is taken for one of nanoseconds. */
double tuner_base_period(const struct recipe *recipe)
{
	g_auto(SamplingFlags) flags;
	const struct capture_options *capture = &flags.options.capture;
	const struct event *first;

	sampling_flags_init(&flags, SCHEDULE_HZ, NS_PER_SECOND);
	sampling_flags_parse_list(&flags, recipe->flags, NULL);
	first = capture->events->len ? &g_array_index(capture->events, struct event, 0) : NULL;
	if (capture->period)
		return (double)capture->period;
	if (first && !g_str_equal(first->unit, UNIT_NANOSECONDS) && !event_needs_pmu(first))
		return 100;
	return round((double)NS_PER_SECOND / (capture->frequency_hz ?: SCHEDULE_HZ));
}

static void begin_round(struct tuning *tuning)
{
	tuning->samples = tuning->sampled_ns = tuning->elapsed_ns = 0;
}

static void configure(Tuner *tuner, const struct recipe *recipe)
{
	struct tuning *tuning = g_hash_table_lookup(tuner->tunings, recipe->name);
	struct rate_goal goal = { (double)recipe->samples_per_hour, tuner_base_period(recipe),
				  (double)tuner->interval_ns / (double)recipe->duration_ns };
	g_autofree char *flags = g_strjoinv(" ", recipe->flags);
	g_autofree char *basis = g_strconcat(recipe->target_is_fleets ? "fleet " : "", flags, NULL);

	if (!tuning || !g_str_equal(tuning->basis, basis)) {
		tuning = g_new(struct tuning, 1);
		*tuning = (struct tuning){ .basis = g_steal_pointer(&basis), .plan = rate_first_plan(goal) };
		g_hash_table_insert(tuner->tunings, g_strdup(recipe->name), tuning);
	} else if (tuning->goal.samples_per_hour != goal.samples_per_hour && !recipe->target_is_fleets) {
		tuning->plan = rate_replan(goal, tuning->plan);
		begin_round(tuning);
	}
	tuning->goal = goal;
	tuning->is_used = TRUE;
	tuning->is_fleets = recipe->target_is_fleets;
}

static gboolean is_unused(void *name G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
	struct tuning *tuning = data;
	gboolean was_used = tuning->is_used;

	tuning->is_used = FALSE;
	return !was_used;
}

void tuner_configure(Tuner *tuner, const Config *config)
{
	tuner->interval_ns = config->tuning.interval_ns;
	for (guint i = 0; i < config->recipes->len; i++)
		if (((const struct recipe *)config->recipes->pdata[i])->samples_per_hour)
			configure(tuner, config->recipes->pdata[i]);
	g_hash_table_foreach_remove(tuner->tunings, is_unused, NULL);
}

const struct tuning *tuner_find(const Tuner *tuner, const char *name)
{
	return g_hash_table_lookup(tuner->tunings, name);
}

void tuner_count(Tuner *tuner, const char *name, guint64 period, guint64 samples, guint64 duration_ns)
{
	struct tuning *tuning = g_hash_table_lookup(tuner->tunings, name);

	if (!tuning || (guint64)tuning->plan.period != period)
		return;
	tuning->samples += (double)samples;
	tuning->sampled_ns += (double)duration_ns;
}

gboolean tuner_take_plan(Tuner *tuner, const Kstrobe__V1__Plan *plan)
{
	struct tuning *tuning = g_hash_table_lookup(tuner->tunings, plan->profile);
	double factor = CLAMP(plan->period_factor, RATE_MIN_PERIOD_FACTOR, RATE_MAX_PERIOD_FACTOR);

	if (!tuning || !tuning->is_fleets || tuning->plan_id == plan->id || !(plan->probability > 0) || isnan(factor))
		return FALSE;
	tuning->plan_id = plan->id;
	tuning->plan.probability = CLAMP(plan->probability, 1e-12, 1);
	tuning->plan.period = MAX(round(tuning->goal.base_period * factor), 1);
	tuning->plan.rounds = plan->rounds;
	tuning->plan.is_reachable = !plan->unreachable;
	tuning->measured_per_hour = plan->measured_per_hour;
	begin_round(tuning);
	save(tuner);
	return TRUE;
}

double tuner_current_rate(const struct tuning *tuning)
{
	return tuning->sampled_ns > 0 ? tuning->samples / (tuning->sampled_ns / NS_PER_HOUR) * tuning->plan.probability
				      : 0;
}

static void end_round(struct tuning *tuning)
{
	struct rate_round round = { tuning->samples, tuning->sampled_ns / NS_PER_HOUR, 1 };

	tuning->measured_per_hour = tuner_current_rate(tuning);
	tuning->plan = rate_next_plan(tuning->goal, tuning->plan, round);
	begin_round(tuning);
}

guint64 tuner_advance(Tuner *tuner, guint64 elapsed_ns)
{
	guint64 next_ns = G_MAXUINT64;
	gboolean has_changed = FALSE;
	GHashTableIter iterator;
	struct tuning *tuning;

	g_hash_table_iter_init(&iterator, tuner->tunings);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&tuning)) {
		if (tuning->is_fleets)
			continue;
		tuning->elapsed_ns += (double)elapsed_ns;
		/* A round goes on until it has had a run. */
		if (tuning->elapsed_ns >= (double)tuner->interval_ns && tuning->sampled_ns > 0) {
			end_round(tuning);
			has_changed = TRUE;
		}
		if (tuning->elapsed_ns < (double)tuner->interval_ns)
			next_ns = MIN(next_ns, tuner->interval_ns - (guint64)tuning->elapsed_ns);
	}

	tuner->unsaved_ns += elapsed_ns;
	if (has_changed || (tuner->unsaved_ns >= SAVE_INTERVAL_NS && g_hash_table_size(tuner->tunings)))
		save(tuner);
	return next_ns;
}
