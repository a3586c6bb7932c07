// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/fleet/targets.h"

#include "daemon/policy/tuner.h"
#include "tools/collector/fleet/hosts.h"
#include "tools/server/control_json.h"

#define KIND	"fleet-target"
#define KEPT_MS (30 * MS_PER_DAY)
/* After an outage, hosts come back one by one, and a round that ended at once would count too few. */
#define SETTLING_POLLS 5

struct target {
	char *profile;
	guint32 id; /* of the plan */
	gint64 round_began_ms;
	double samples_per_hour, base_period;
	double hosts, measured_per_hour; /* in the last round */
	struct rate_plan plan;
};

static void destroy_target(void *data)
{
	g_free(((struct target *)data)->profile);
	g_free(data);
}

GHashTable *targets_create(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_target);
}

/* What has been learnt holds only for one way of sampling. */
static char *key_of(const struct recipe *recipe)
{
	g_autofree char *flags = g_strjoinv(" ", recipe->flags);

	return g_strconcat(recipe->name, " ", flags, NULL);
}

static Kstrobe__V1__Plan *describe_plan(const struct target *target, MessagePool *pool)
{
	Kstrobe__V1__Plan *plan = message_pool_message(pool, &kstrobe__v1__plan__descriptor);

	plan->profile = target->profile;
	plan->id = target->id;
	plan->probability = target->plan.probability;
	plan->period_factor = target->plan.period / target->base_period;
	plan->rounds = target->plan.rounds;
	plan->measured_per_hour = target->measured_per_hour;
	plan->unreachable = !target->plan.is_reachable;
	return plan;
}

static gboolean save(Fleet *fleet, const char *key, const struct target *target, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	Kstrobe__V1__Target record = KSTROBE__V1__TARGET__INIT;

	record.plan = describe_plan(target, pool);
	record.round_began_ms = target->round_began_ms;
	record.samples_per_hour = target->samples_per_hour;
	record.hosts = target->hosts;
	record.period = target->plan.period;
	record.yield = target->plan.yield;
	record.yield_period = target->plan.yield_period;
	record.yield_samples = target->plan.yield_samples;
	record.exponent = target->plan.exponent;
	return fleet_put(fleet, KIND, key, &record.base, store_now_ms() + fleet->round_ms + KEPT_MS, error);
}

static void load(struct target *target, const GArray *records, const char *key)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__Target *record = NULL;

	for (guint i = 0; i < records->len; i++)
		if (g_str_equal(g_array_index(records, struct store_record, i).key, key))
			record = message_pool_unpack_bytes(pool, &kstrobe__v1__target__descriptor,
							   g_array_index(records, struct store_record, i).value, NULL);
	if (!record || !record->plan)
		return;

	target->id = record->plan->id;
	target->round_began_ms = record->round_began_ms;
	target->samples_per_hour = record->samples_per_hour;
	target->hosts = record->hosts;
	target->measured_per_hour = record->plan->measured_per_hour;
	target->plan = (struct rate_plan){ .probability = record->plan->probability,
					   .period = record->period,
					   .is_reachable = !record->plan->unreachable,
					   .yield = record->yield,
					   .yield_period = record->yield_period,
					   .yield_samples = record->yield_samples,
					   .exponent = record->exponent,
					   .rounds = record->plan->rounds };
}

/* A host that has left takes both its samples and its time along, so the rate stays right. */
static struct rate_round sum_tallies(const Fleet *fleet, const struct recipe *recipe, guint32 plan)
{
	g_autoptr(GPtrArray) polls = hosts_list_live(fleet, recipe->service ? recipe->service->name : "");
	struct rate_round round = {};

	for (guint i = 0; i < polls->len; i++) {
		const Kstrobe__V1__Poll *poll = polls->pdata[i];

		for (gsize j = 0; j < poll->n_tallies; j++) {
			const Kstrobe__V1__Tally *tally = poll->tallies[j];

			if (!node_keys_equal(tally->profile, recipe->name))
				continue;
			round.hosts++;
			if (tally->plan == plan) {
				round.samples += (double)tally->samples;
				round.sampled_hours += (double)tally->sampled_ns / (double)(MS_PER_HOUR * NS_PER_MS);
			}
			break;
		}
	}
	return round;
}

static double rate_of(struct rate_round round, const struct target *target)
{
	return round.sampled_hours > 0 ? round.samples / round.sampled_hours * round.hosts * target->plan.probability
				       : 0;
}

static struct rate_goal goal_of(const Fleet *fleet, const struct recipe *recipe, const struct target *target)
{
	return (struct rate_goal){ (double)recipe->samples_per_hour, target->base_period,
				   MAX(target->hosts, 1) * (double)fleet->round_ms * NS_PER_MS /
					   (double)recipe->duration_ns };
}

static void begin_round(struct target *target, struct rate_plan plan, gint64 now_ms)
{
	target->id = g_random_int_range(1, G_MAXINT32);
	target->plan = plan;
	target->round_began_ms = now_ms;
}

/* Returns whether it has changed. */
static gboolean advance(Fleet *fleet, const struct recipe *recipe, struct target *target)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
	gint64 now_ms = store_now_ms();
	struct rate_round round;

	if (target->samples_per_hour != (double)recipe->samples_per_hour) {
		target->samples_per_hour = (double)recipe->samples_per_hour;
		begin_round(target, rate_replan(goal_of(fleet, recipe, target), target->plan), 0);
		return TRUE;
	}
	if (now_ms < target->round_began_ms + fleet->round_ms)
		return FALSE;

	round = sum_tallies(fleet, recipe, target->id);
	if (!target->round_began_ms) {
		target->round_began_ms = round.hosts > 0 ? now_ms : 0;
		return round.hosts > 0;
	}
	/* A round goes on until it has had a run. */
	if (!(round.sampled_hours > 0) || hosts_heard_for_ms(fleet) < SETTLING_POLLS * fleet->poll_ms)
		return FALSE;

	target->hosts = round.hosts;
	target->measured_per_hour = rate_of(round, target);
	begin_round(target, rate_next_plan(goal_of(fleet, recipe, target), target->plan, round), now_ms);
	return TRUE;
}

static gboolean step_one(Fleet *fleet, const struct recipe *recipe, const GArray *records, GHashTable *targets,
			 GError **error)
{
	struct target *target = g_new(struct target, 1);
	g_autofree char *key = key_of(recipe);

	*target = (struct target){ .profile = g_strdup(recipe->name), .base_period = tuner_base_period(recipe) };
	g_hash_table_insert(targets, target->profile, target);
	load(target, records, key);
	return !advance(fleet, recipe, target) || save(fleet, key, target, error);
}

gboolean targets_step(Fleet *fleet, GError **error)
{
	g_autoptr(GHashTable) targets = targets_create(), old = NULL;
	g_autoptr(GArray) records = NULL;

	for (guint i = 0; fleet->config && i < fleet->config->recipes->len; i++) {
		const struct recipe *recipe = fleet->config->recipes->pdata[i];

		if (!recipe->is_enabled || !recipe->samples_per_hour)
			continue;
		records = records ?: fleet->store->get_records(fleet->store, KIND, "", STORE_LAST_KEY, error);
		if (!records || !step_one(fleet, recipe, records, targets, error))
			return FALSE;
	}

	g_mutex_lock(&fleet->lock);
	old = fleet->targets;
	fleet->targets = g_steal_pointer(&targets);
	g_mutex_unlock(&fleet->lock);
	return TRUE;
}

void targets_add_orders(const Fleet *fleet, Kstrobe__V1__Orders *orders, MessagePool *pool)
{
	GHashTableIter iterator;
	struct target *target;

	orders->plans = message_pool_array(pool, g_hash_table_size(fleet->targets), sizeof(void *));
	g_hash_table_iter_init(&iterator, fleet->targets);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&target))
		orders->plans[orders->n_plans++] = describe_plan(target, pool);
}

static json_t *describe(const Fleet *fleet, const struct recipe *recipe, const struct target *target)
{
	struct rate_round round = sum_tallies(fleet, recipe, target->id);
	const Kstrobe__V1__Profile profile = { .name = recipe->name,
					       .target_per_hour = (double)recipe->samples_per_hour,
					       .target_is_fleets = TRUE,
					       .measured_per_hour = target->measured_per_hour,
					       .current_per_hour = rate_of(round, target),
					       .rounds = target->plan.rounds,
					       .unreachable = !target->plan.is_reachable,
					       .probability = target->plan.probability,
					       .period = (guint64)target->plan.period };

	return control_json_target(&profile, recipe->service ? recipe->service->name : "", (gsize)round.hosts,
				   target->round_began_ms);
}

gboolean targets_serve(Collector *collector, Request *request, GError **error G_GNUC_UNUSED)
{
	Fleet *fleet = collector->fleet;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
	json_t *shown = json_array();

	for (guint i = 0; fleet->config && i < fleet->config->recipes->len; i++) {
		const struct recipe *recipe = fleet->config->recipes->pdata[i];
		const struct target *target = g_hash_table_lookup(fleet->targets, recipe->name);

		if (target)
			json_array_append_new(shown, describe(fleet, recipe, target));
	}
	return request_reply_json(request, json_pack("{so}", "targets", shown));
}
