// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/plan.h"

#include <string.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/probes/arguments.h"
#include "daemon/script/bell.h"
#include "daemon/script/predicates.h"
#include "lib/profile.h"
#include "lib/script/effects.h"

struct planner {
	Plan *plan;
	Hook *hook;
	struct fetcher fetcher;
	const struct plan_options *options;
	guint slot;
	guint32 hit_kinds; /* that the hook reads already, a bit for each from NODE_PID on */
	GError **error;
};

#define refuse(planner, where, ...) \
	script_refuse((planner)->fetcher.script, (where)->place, (planner)->error, __VA_ARGS__)

static guint recorded_bytes(const struct kstrobe_probe *request)
{
	guint total = 0;

	for (guint i = 0; i < request->fetch_count; i++) {
		const struct kstrobe_fetch *fetch = &request->fetches[i];
		guint bytes = (fetch->bytes + 7) & ~7U;

		if (!(fetch->flags & KSTROBE_FETCH_UNRECORDED))
			total += fetch->type == KSTROBE_VALUE_STRINGS ? 8 + KSTROBE_MAX_STRINGS * bytes : bytes;
	}
	return total;
}

/* One that the probe has already, perhaps only for a test, serves again. */
static gboolean add_fetch(struct planner *planner, const ScriptNode *node, struct kstrobe_fetch fetch, guint *index)
{
	struct kstrobe_probe *request = &planner->hook->probe->request;

	for (*index = 0; *index < request->fetch_count; ++*index) {
		struct kstrobe_fetch known = request->fetches[*index];

		known.flags &= ~KSTROBE_FETCH_UNRECORDED;
		if (!memcmp(&known, &fetch, sizeof(fetch)))
			break;
	}
	if (*index == KSTROBE_MAX_FETCHES)
		return refuse(planner, node, "a probe can fetch %d values", KSTROBE_MAX_FETCHES);

	request->fetches[*index] = fetch;
	request->fetch_count = MAX(request->fetch_count, *index + 1);
	return recorded_bytes(request) <= KSTROBE_MAX_VALUES_BYTES ||
	       refuse(planner, node, "a probe can fetch %d bytes", KSTROBE_MAX_VALUES_BYTES);
}

static gboolean bind_fetch(struct planner *planner, const ScriptNode *node, guint input, struct kstrobe_fetch *fetch)
{
	struct binding binding = { .node = node, .input = input };

	if (!planner->hook->probe)
		return refuse(planner, node, "%s has no %s", planner->hook->point->name,
			      node->kind >= NODE_LOAD ? "memory to read" : node->text);
	if (!fetches_compile(&planner->fetcher, node, fetch, planner->error) ||
	    !add_fetch(planner, node, *fetch, &binding.fetch))
		return FALSE;

	binding.origin = ORIGIN_NUMBER + fetch->type;
	g_array_append_val(planner->hook->bindings, binding);
	return TRUE;
}

static gboolean bind_tree(struct planner *planner, ScriptNode *node);

/* A slot may be newer than its map, and a variable that is set once may not have been. */
static gboolean may_differ(const ScriptNode *node, void *data G_GNUC_UNUSED)
{
	return node->kind == NODE_MAP || node->kind == NODE_VARIABLE;
}

static gboolean bind_memory(struct planner *planner, ScriptNode *node)
{
	struct kstrobe_fetch fetch;

	if (!bind_fetch(planner, node, node->input, &fetch) ||
	    (node->count > 1 && !bind_tree(planner, node->children[1])))
		return FALSE;
	node->is_guarded = script_node_any(node->children[0], may_differ, NULL);
	return !node->is_guarded || (bind_fetch(planner, node->children[0], node->input + 1, &fetch) &&
				     bind_tree(planner, node->children[0]));
}

static gboolean bind_input(struct planner *planner, ScriptNode *node)
{
	Hook *hook = planner->hook;
	const Site *site = planner->fetcher.place->site;
	gboolean is_sampled = !hook->probe && hook->point->provider >= PROVIDER_PROFILE;
	gboolean is_fetched = node->kind >= NODE_ARGUMENT && node->kind <= NODE_FIELD;
	guint32 kind_bit = 1U << (node->kind - NODE_PID);
	struct kstrobe_fetch fetch;

	if (node->kind >= NODE_LOAD)
		return bind_memory(planner, node);
	if (node->kind == NODE_CPID || node->kind == NODE_KADDR || node->kind == NODE_CGROUPID)
		return fetches_find_constant(&planner->fetcher, node, &hook->inputs[node->input].number,
					     planner->error);
	if (node->kind == NODE_PROBE || node->kind == NODE_FUNC) {
		hook->inputs[node->input].text = hook->point->name;
		if (site && hook->probe)
			hook->inputs[node->input].text = node->kind == NODE_FUNC ? site->name : hook->probe->name;
		return site || node->kind == NODE_PROBE || refuse(planner, node, "%s has no func", hook->point->name);
	}

	/* A sum has no task. */
	is_fetched |= node->kind <= NODE_COMM && hook->probe && hook->only_adds;
	is_fetched |= (node->kind == NODE_UID || node->kind == NODE_GID) && (hook->probe || is_sampled);
	if (is_fetched)
		return bind_fetch(planner, node, node->input, &fetch);

	if (node->kind > NODE_ELAPSED || !(planner->hit_kinds & kind_bit))
		g_array_append_vals(hook->bindings, &(struct binding){ .node = node, .input = node->input }, 1);
	planner->hit_kinds |= kind_bit;
	return TRUE;
}

static gboolean bind_tree(struct planner *planner, ScriptNode *node)
{
	if (node->input != SCRIPT_NO_INPUT)
		return bind_input(planner, node);
	for (guint i = 0; i < node->count; i++)
		if (!bind_tree(planner, node->children[i]))
			return FALSE;
	return TRUE;
}

static gboolean reads_memory(const ScriptNode *node, void *data G_GNUC_UNUSED)
{
	return node->kind >= NODE_LOAD && node->input != SCRIPT_NO_INPUT;
}

static gboolean add_probe(struct planner *planner, Site *site)
{
	Hook *hook = planner->hook;
	enum script_provider provider = hook->point->provider;
	g_autoptr(GError) fault = NULL;

	hook->probe = probe_create(site, provider == PROVIDER_KRETPROBE || provider == PROVIDER_URETPROBE, &fault);
	if (!hook->probe)
		return refuse(planner, hook->point, "%s", fault->message);
	hook->probe->data = hook;
	g_ptr_array_add(planner->plan->probes, hook->probe);
	return TRUE;
}

static gboolean plan_bell(struct planner *planner)
{
	g_autoptr(Site) site = bell_find(planner->error);
	struct kstrobe_fetch number;

	if (!site || !add_probe(planner, site) || !site_fetch_argument(site, 0, &number, planner->error))
		return FALSE;
	planner->hook->probe->request.pid = getpid();
	return predicates_add_test(planner->hook->probe, number,
				   (struct kstrobe_test){ .number = (guintptr)planner->hook });
}

static gboolean plan_probe(struct planner *planner)
{
	Site *site = planner->fetcher.place->site;
	Hook *hook = planner->hook;

	if (!add_probe(planner, site))
		return FALSE;
	hook->probe->is_optional = hook->action->points->len > 1 || strpbrk(hook->point->name, "*?");

	/* We call malloc() and the like for each hit, which would be another. */
	if (site->file && planner->options->pid)
		hook->probe->request.pid = planner->options->pid;
	else if (site->file)
		hook->probe->request.flags |= KSTROBE_PROBE_NOT_OWN;
	hook->is_tested = predicates_compile(&planner->fetcher, hook->action->predicate, hook->probe);
	return TRUE;
}

/* Without a COUNT, bpftrace takes these. */
static guint64 default_period(const struct event *event)
{
	if (event->source.type == KSTROBE_SOURCE_TIMER)
		return NS_PER_MS;
	if (event_needs_pmu(event))
		return 1000000;
	if (g_str_equal(event->name, "context-switches"))
		return 1000;
	return g_str_equal(event->name, "page-faults") || g_str_equal(event->name, "minor-faults") ? 100 : 1;
}

static gboolean plan_event(struct planner *planner)
{
	const struct script_point *point = planner->hook->point;
	gboolean is_timer = point->provider == PROVIDER_PROFILE || g_str_equal(point->parts[0], "cpu");
	GArray *events = planner->plan->events;
	g_autoptr(GError) fault = NULL;
	struct event event;

	if (!event_parse(is_timer ? "timer" : point->parts[0], &event, &fault))
		return refuse(planner, point, "%s", fault->message);
	event.profiler = PROFILER_SCRIPT;
	event.source.period = point->period ?: default_period(&event);
	if (event.source.period > KSTROBE_MAX_PERIOD ||
	    (event.source.type == KSTROBE_SOURCE_TIMER &&
	     event.source.period < NS_PER_SECOND / KSTROBE_MAX_FREQUENCY_HZ))
		return refuse(planner, point, "a timer fires at most %d times a second, and at least every 18 minutes",
			      KSTROBE_MAX_FREQUENCY_HZ);
	if (events->len == KSTROBE_MAX_SOURCES - 1)
		return refuse(planner, point, "a script may sample %d events", KSTROBE_MAX_SOURCES - 1);

	planner->plan->sampled[events->len] = planner->hook;
	g_array_append_val(events, event);
	return TRUE;
}

static gboolean plan_source(struct planner *planner)
{
	const struct script_point *point = planner->hook->point;

	if (point->provider >= PROVIDER_TRACEPOINT)
		return plan_probe(planner);
	if (point->provider >= PROVIDER_PROFILE)
		return plan_event(planner);
	if (point->provider == PROVIDER_END)
		return TRUE;
	if (point->provider == PROVIDER_INTERVAL && point->period < NS_PER_MS)
		return refuse(planner, point, "an interval is at least 1 ms");
	return !script_action_any(planner->hook->action, reads_memory, NULL) || plan_bell(planner);
}

static void choose_flags(Hook *hook)
{
	struct kstrobe_probe *request = &hook->probe->request;
	guint32 stacks = (script_action_has(hook->action, NODE_KSTACK) ? KSTROBE_PROBE_KERNEL_STACK : 0) |
			 (hook->has_user_process ? KSTROBE_PROBE_USER_STACK : 0);

	request->flags |= stacks;
	if (hook->only_adds && !stacks && recorded_bytes(request) <= KSTROBE_MAX_SUMMED_BYTES)
		request->flags |= KSTROBE_PROBE_SUM;
	else if (hook->only_adds && stacks && hook->is_tested)
		request->flags |= KSTROBE_PROBE_MAY_SAMPLE;
}

static gboolean plan_hook(struct planner *planner)
{
	const struct place *place = planner->fetcher.place;
	const ScriptAction *action = place->action;
	const Hook *before = planner->hook;
	Hook *hook = planner->hook = g_new(Hook, 1);

	planner->hit_kinds = 0;
	*hook = (Hook){ .action = action,
			.point = place->point,
			.bindings = g_array_new(FALSE, FALSE, sizeof(struct binding)),
			.inputs = g_new0(union script_value, action->inputs->len),
			.has_user_stack = script_action_has(action, NODE_USTACK) };
	hook->has_user_process = hook->has_user_stack || script_action_has(action, NODE_USYM);
	if (place->point->provider >= PROVIDER_PROFILE)
		hook->only_adds = (before && before->action == action && before->only_adds) ||
				  script_action_only_adds(planner->fetcher.script, action);
	planner->plan->has_user_stacks |= hook->has_user_stack;
	planner->plan->has_user_processes |= hook->has_user_process;
	g_ptr_array_add(planner->plan->hooks, hook);

	if (!plan_source(planner) ||
	    (action->predicate && !hook->is_tested && !bind_tree(planner, action->predicate)) ||
	    !bind_tree(planner, action->body))
		return FALSE;
	if (hook->probe)
		choose_flags(hook);
	return TRUE;
}

/* For script_action_any(), so it returns TRUE if it fails. */
static gboolean fails_to_save(const ScriptNode *node, void *data)
{
	struct planner *planner = data;
	const ScriptNode *target = node->kind == NODE_ASSIGN || node->kind == NODE_UPDATE ? node->children[0] : NULL;
	struct kstrobe_fetch fetch;
	guint index;

	if (!target || target->kind != NODE_MAP || target->number != planner->fetcher.slots->maps[planner->slot] ||
	    (node->kind == NODE_ASSIGN && node->children[1]->kind == NODE_NUMBER && !node->children[1]->number))
		return FALSE;
	if (node->kind == NODE_UPDATE || target->children[0]->kind != NODE_TID || !planner->hook->probe)
		return !refuse(planner, node,
			       "memory is read through this map, so only a probe may set it, as @map[tid] = ADDRESS");
	if (!fetches_compile(&planner->fetcher, node->children[1], &fetch, planner->error))
		return TRUE;

	fetch.flags |= KSTROBE_FETCH_SAVE | KSTROBE_FETCH_UNRECORDED;
	fetch.slot = planner->slot;
	return !add_fetch(planner, node, fetch, &index);
}

static void destroy_hook(void *data)
{
	Hook *hook = data;

	g_array_unref(hook->bindings);
	g_free(hook->inputs);
	g_free(hook);
}

Plan *plan_create(Script *script, const struct plan_options *options, GError **error)
{
	g_autoptr(GArray) places = places_find(script, options->pid, error);
	g_autoptr(Plan) plan = g_new(Plan, 1);
	struct slots slots = {};
	struct planner planner = {
		.plan = plan,
		.fetcher = { script, NULL, &slots, options->string_bytes ?: SCRIPT_STRING_BYTES, options->child },
		.options = options,
		.error = error,
	};

	*plan = (Plan){ .hooks = g_ptr_array_new_with_free_func(destroy_hook),
			.probes = probe_array_create(),
			.events = g_array_new(FALSE, FALSE, sizeof(struct event)) };
	if (!places || !script_check(script, places_fields(places), error))
		return NULL;

	for (guint i = 0; i < places->len; i++) {
		planner.fetcher.place = &g_array_index(places, struct place, i);
		if (!plan_hook(&planner))
			return NULL;
	}
	for (; planner.slot < slots.count; planner.slot++) {
		for (guint i = 0; i < places->len; i++) {
			planner.fetcher.place = &g_array_index(places, struct place, i);
			planner.hook = plan->hooks->pdata[i];
			if (script_action_any(planner.hook->action, fails_to_save, &planner))
				return NULL;
		}
	}

	for (guint i = 0; i < plan->probes->len; i++)
		((Probe *)plan->probes->pdata[i])->request.source = plan->events->len;
	if (plan->probes->len) {
		struct event event = event_of_probes(PROFILER_SCRIPT, "probes", UNIT_COUNT);

		g_array_append_val(plan->events, event);
	}
	return g_steal_pointer(&plan);
}

void plan_destroy(Plan *plan)
{
	g_ptr_array_unref(plan->hooks);
	g_ptr_array_unref(plan->probes);
	g_array_unref(plan->events);
	g_free(plan);
}
