// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/run.h"

#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/capture/probe_account.h"
#include "daemon/script/bell.h"
#include "daemon/script/harvest.h"
#include "daemon/script/rates.h"
#include "lib/error.h"
#include "lib/script/interpreter.h"

#define STEP_NS (100 * NS_PER_MS)
/* An interval makes up for the turns that it missed within this long. */
#define MAX_LAG_NS NS_PER_SECOND
/* Of each CPU, for samples and for probes that take stacks. */
#define BUDGET_PPM     250000
#define DEFAULT_FRAMES 127

struct script_run {
	struct script_run_options options;
	Plan *plan;
	ScriptInterpreter *interpreter;
	Processes *processes;
	Stacks *stacks;
	Capture *capture; /* or NULL */
	Harvest *harvest; /* or NULL */
	gboolean has_begun, has_finished;
	guint32 own_pid;
	guint64 start_ns, drained_ns;
	guint64 write_start_ns, write_end_ns; /* around all our writing whose hits may be in the rings */
	guint64 lost;
	const struct kstrobe_sample *sample; /* of the action that is running */
	/* That sample's, with a zero at its end whatever the ring held. */
	char thread_name[sizeof(((struct kstrobe_task *)NULL)->name) + 1];
};

static char *describe_stack(void *data, guint64 stack, guint indent)
{
	return stacks_describe(((ScriptRun *)data)->stacks, stack, indent);
}

static char *name_address(void *data, guint64 address, gboolean is_user)
{
	ScriptRun *run = data;

	return stacks_name_address(run->stacks, run->sample, address, is_user);
}

static void write_output(void *data, const char *text, gsize length)
{
	ScriptRun *run = data;

	if (run->write_end_ns <= run->drained_ns)
		run->write_start_ns = clock_now_ns();
	run->options.write(run->options.data, text, length);
	run->write_end_ns = clock_now_ns();
}

static inline union script_value read_hit(ScriptRun *run, const ScriptNode *node, guint cpu)
{
	const struct kstrobe_sample *sample = run->sample;

	switch (node->kind) {
	case NODE_PID:
		return (union script_value){ sample->task.pid };
	case NODE_TID:
		return (union script_value){ sample->task.tid };
	case NODE_UID: /* the plan leaves these two to us only where the thread is our own */
		return (union script_value){ getuid() };
	case NODE_GID:
		return (union script_value){ getgid() };
	case NODE_CGROUP:
		return (union script_value){ sample->cgroup_id };
	case NODE_COMM:
		return (union script_value){ .text = memcpy(run->thread_name, sample->task.name,
							    sizeof(sample->task.name)) };
	case NODE_CPU:
		return (union script_value){ cpu };
	case NODE_NSECS:
		return (union script_value){ sample->record.time_ns };
	case NODE_ELAPSED:
		return (union script_value){ sample->record.time_ns - run->start_ns };
	default:
		return (union script_value){ (node->kind == NODE_KSTACK ? stacks_add_kernel : stacks_add_user)(
			run->stacks, sample, node->count ? node->children[0]->number : DEFAULT_FRAMES) };
	}
}

static union script_value read_list(struct binding *binding, struct probe_value value)
{
	guint count = MIN(value.number, KSTROBE_MAX_STRINGS);

	for (guint i = 0; i < count; i++)
		binding->list[i] = i ? probe_next_string(binding->list[i - 1]) : value.text;
	binding->list[count] = NULL;
	return (union script_value){ .text = (const char *)binding->list };
}

static void run_hook(ScriptRun *run, Hook *hook, const struct kstrobe_sample *sample, guint cpu, guint64 times)
{
	struct probe_value values[KSTROBE_MAX_FETCHES];
	gboolean has_values = FALSE;

	run->sample = sample;
	for (guint i = 0; i < hook->bindings->len; i++) {
		struct binding *binding = &g_array_index(hook->bindings, struct binding, i);
		union script_value *input = &hook->inputs[binding->input];

		if (binding->origin == ORIGIN_HIT) {
			*input = read_hit(run, binding->node, cpu);
			continue;
		}
		if (!has_values)
			probe_read_values(hook->probe, sample, values);
		has_values = TRUE;
		if (binding->origin == ORIGIN_NUMBER)
			input->number = values[binding->fetch].number;
		else if (binding->origin == ORIGIN_TEXT)
			input->text = values[binding->fetch].text;
		else
			*input = read_list(binding, values[binding->fetch]);
	}
	script_interpreter_run(run->interpreter, hook->action,
			       &(struct script_hit){ hook->inputs, sample->record.time_ns, times, hook->is_tested });
}

/* Samples of a PMU, and all that the budget has thinned, weigh more or less than one period. */
static guint64 count_periods(ScriptRun *run, Hook *hook, const struct kstrobe_sample *sample)
{
	guint64 period = g_array_index(run->plan->events, struct event, sample->record.source).source.period;
	guint64 weight = hook->leftover + sample->weight;

	hook->leftover = weight % period;
	return weight / period;
}

static gboolean is_own_writing(const ScriptRun *run, const struct kstrobe_sample *sample)
{
	return sample->task.pid == run->own_pid && sample->record.time_ns >= run->write_start_ns &&
	       sample->record.time_ns <= run->write_end_ns;
}

static void on_sample(void *data, const struct kstrobe_sample *sample, guint cpu)
{
	ScriptRun *run = data;
	const Probe *probe = capture_find_probe(run->capture, sample);
	Hook *hook = probe ? probe->data : run->plan->sampled[sample->record.source];
	guint64 times = 1;

	/* A BEGIN that reads memory comes through the rings, behind hits that must not run before it. */
	if (hook && !run->has_begun && hook->point->provider != PROVIDER_BEGIN)
		return;
	/* Sums that come after exit() are mostly of hits from before it. */
	if (!hook || (run->interpreter->has_exited && !(probe && hook->only_adds)) ||
	    (is_own_writing(run, sample) && !hook->only_adds && hook->point->provider >= PROVIDER_TRACEPOINT))
		return;

	if (hook->only_adds)
		times = probe ? sample->weight : count_periods(run, hook, sample);
	if (times)
		run_hook(run, hook, sample, cpu, times);
}

static void on_record(void *data, const struct kstrobe_record *record)
{
	stacks_add_record(((ScriptRun *)data)->stacks, record);
}

static void run_on_own_thread(ScriptRun *run, Hook *hook)
{
	struct kstrobe_sample sample = { .record = { .size = sizeof(sample), .time_ns = clock_now_ns() },
					 .task = { .pid = run->own_pid, .tid = gettid() } };

	if (hook->probe) {
		bell_ring((guintptr)hook);
		run->drained_ns = capture_drain(run->capture);
		return;
	}
	prctl(PR_GET_NAME, sample.task.name);
	run_hook(run, hook, &sample, sched_getcpu(), 1);
	run->sample = NULL;
}

static void run_all(ScriptRun *run, enum script_provider provider)
{
	for (guint i = 0; i < run->plan->hooks->len; i++) {
		Hook *hook = run->plan->hooks->pdata[i];

		if (hook->point->provider == provider)
			run_on_own_thread(run, hook);
	}
}

static gboolean start_capture(ScriptRun *run, GError **error)
{
	g_autoptr(GArray) no_pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	const struct capture_options options = {
		.source = SOURCE_MODULE,
		.events = run->plan->events,
		.probes = run->plan->probes->len ? run->plan->probes : NULL,
		.pids = run->options.pids ?: no_pids,
		.cgroups = run->options.cgroups,
		.idle = TRUE,
		.copy_stacks = run->plan->has_user_stacks,
		.ignores_processes = !run->plan->has_user_processes,
		.ring_bytes = run->options.ring_bytes,
		.budget_ppm = run->options.budget_ppm ?: BUDGET_PPM,
	};

	if (run->options.is_unattended)
		rates_limit(run->plan, run->options.budget_ppm);
	run->capture =
		capture_start(&options, run->processes, (struct capture_handlers){ on_sample, on_record, run }, error);
	if (run->capture)
		stacks_use_programs(run->stacks, capture_programs(run->capture));
	return run->capture != NULL;
}

static gboolean is_attached(const Hook *hook)
{
	return !hook->probe || hook->probe->index >= 0;
}

/* The module may have left out places that are one of several, but an action must have one. */
static gboolean announce(ScriptRun *run, GError **error)
{
	const GPtrArray *hooks = run->plan->hooks;
	guint count = 0, before_action = 0;

	for (guint i = 0; i < hooks->len; i++) {
		const Hook *hook = hooks->pdata[i];

		count += is_attached(hook);
		if (i + 1 < hooks->len && ((const Hook *)hooks->pdata[i + 1])->action == hook->action)
			continue;
		if (count == before_action)
			return script_refuse(run->interpreter->script, script_point_at(hook->action, 0)->place, error,
					     "this kernel can probe none of the action's places");
		before_action = count;
	}
	if (!run->options.is_quiet)
		run->options.style->attached(&run->interpreter->output, count);
	return TRUE;
}

ScriptRun *script_run_create(Script *script, const struct script_run_options *options, GError **error)
{
	g_autoptr(ScriptRun) run = g_new(ScriptRun, 1);
	const struct script_host host = { describe_stack, name_address, clock_to_unix_ns, write_output, run };
	guint64 now_ns;

	*run = (ScriptRun){ .options = *options,
			    .plan = plan_create(script, &options->plan, error),
			    .own_pid = getpid() };
	if (!run->plan)
		return NULL;

	run->processes = processes_create();
	run->stacks = stacks_create(run->processes, run->plan->has_user_stacks);
	run->interpreter = script_interpreter_create(script, options->style, host,
						     (struct script_room){ options->map_keys ?: SCRIPT_DEFAULT_KEYS,
									   options->map_bytes ?: SCRIPT_MAP_BYTES });
	stacks_use_knowledge(run->stacks, options->knowledge);
	if (options->batch_name)
		run->harvest = harvest_create(run->interpreter, run->stacks, options->batch_name, options->service);
	run->start_ns = clock_now_ns();
	if ((run->plan->events->len && !start_capture(run, error)) || !announce(run, error))
		return NULL;

	/* What we did to start is passed over as our writing is. */
	now_ns = run->write_end_ns = clock_now_ns();
	for (guint i = 0; i < run->plan->hooks->len; i++) {
		Hook *hook = run->plan->hooks->pdata[i];

		hook->due_ns = hook->point->provider == PROVIDER_INTERVAL ? now_ns + hook->point->period : G_MAXUINT64;
	}
	run_all(run, PROVIDER_BEGIN);
	run->has_begun = TRUE;
	script_output_flush(&run->interpreter->output);
	return g_steal_pointer(&run);
}

void script_run_destroy(ScriptRun *run)
{
	g_clear_pointer(&run->capture, capture_destroy);
	g_clear_pointer(&run->harvest, harvest_destroy);
	g_clear_pointer(&run->interpreter, script_interpreter_destroy);
	g_clear_pointer(&run->stacks, stacks_destroy);
	g_clear_pointer(&run->processes, processes_destroy);
	g_clear_pointer(&run->plan, plan_destroy);
	g_free(run);
}

gboolean script_run_has_exited(const ScriptRun *run)
{
	return run->interpreter->has_exited;
}

static Hook *find_next_due(const ScriptRun *run)
{
	Hook *next = run->plan->hooks->pdata[0];

	for (guint i = 1; i < run->plan->hooks->len; i++)
		if (((Hook *)run->plan->hooks->pdata[i])->due_ns < next->due_ns)
			next = run->plan->hooks->pdata[i];
	return next;
}

static void report_losses(ScriptRun *run)
{
	struct kstrobe_stats stats;
	guint64 lost = 0;

	for (guint i = 0; i < run->plan->events->len; i++) {
		capture_stats(run->capture, i, &stats);
		for (guint cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++)
			lost += run->plan->sampled[i] ? stats.lost[cause].samples : stats.lost[cause].weight;
	}
	if (lost > run->lost)
		run->options.style->lost(&run->interpreter->output, lost - run->lost);
	run->lost = lost;
}

void script_run_step(ScriptRun *run, int wake_fd)
{
	Hook *next = find_next_due(run);
	guint64 now_ns = clock_now_ns();
	int timeout_ms = (int)((MIN(next->due_ns - MIN(now_ns, next->due_ns), STEP_NS) + NS_PER_MS - 1) / NS_PER_MS);

	if (run->capture)
		capture_wait(run->capture, timeout_ms, wake_fd);
	else
		poll(&(struct pollfd){ .fd = wake_fd, .events = POLLIN }, 1, timeout_ms);

	now_ns = clock_now_ns();
	if (run->capture) {
		run->drained_ns = next->due_ns <= now_ns ? capture_flush(run->capture) : capture_drain(run->capture);
		report_losses(run);
		if (run->plan->has_user_processes && !capture_saw_all_changes(run->capture))
			processes_sweep(run->processes);
	}

	for (; next->due_ns <= now_ns && !script_run_has_exited(run); next = find_next_due(run)) {
		run_on_own_thread(run, next);
		next->due_ns =
			(clock_now_ns() - next->due_ns > MAX_LAG_NS ? now_ns : next->due_ns) + next->point->period;
	}
	script_output_flush(&run->interpreter->output);
}

static void explain_probes(ScriptRun *run)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct probe_account account = probe_account_take(run->capture, run->plan->probes, notices);
	struct kstrobe_stats stats;

	for (guint i = 0; i < notices->len; i++)
		notice("%s", (const char *)notices->pdata[i]);
	if (account.missed_most)
		notice("%" G_GUINT64_FORMAT " hits were missed, most of them by %s; they came within another probe "
		       "or found no room",
		       account.all_missed, account.missed_most->name);
	for (guint i = 0; i < run->plan->events->len; i++) {
		const Hook *hook = run->plan->sampled[i];

		capture_stats(run->capture, i, &stats);
		if (stats.throttled)
			notice("%s fired too often, and %llu of the samples stand for several hits each%s",
			       hook ? hook->point->name : "a probe with stacks", stats.throttled,
			       !hook || hook->only_adds ? "; totals make up for it" : "");
	}
}

static void explain_maps(const ScriptRun *run)
{
	const ScriptInterpreter *interpreter = run->interpreter;

	for (guint i = 0; i < interpreter->script->maps->len; i++)
		if (interpreter->tables[i].refused)
			notice("%s was full, and lost %" G_GUINT64_FORMAT
			       " changes; a map has up to %u keys (--map-keys), and all have %zu MiB",
			       interpreter->tables[i].map->name, interpreter->tables[i].refused, interpreter->room.keys,
			       SCRIPT_MAP_BYTES >> 20);
	if (stacks_count_refused(run->stacks))
		notice("%" G_GUINT64_FORMAT " stacks are shown as empty, since there were too many different ones",
		       stacks_count_refused(run->stacks));
	if (interpreter->unread)
		notice("%" G_GUINT64_FORMAT
		       " reads of memory gave nothing, since their address was not the last that a probe had fetched",
		       interpreter->unread);
}

gboolean script_run_finish(ScriptRun *run, GError **error)
{
	ScriptInterpreter *interpreter = run->interpreter;

	if (run->capture) {
		capture_finish(run->capture);
		report_losses(run);
	}
	run_all(run, PROVIDER_END);
	run->has_finished = TRUE;
	if (!run->options.is_unattended)
		script_interpreter_print_maps(interpreter);
	script_output_flush(&interpreter->output);

	if (!run->options.is_unattended) {
		explain_probes(run);
		explain_maps(run);
	}
	if (interpreter->too_much_text)
		return error_failed(
			error, "%s:%u:%u: here an action's strings passed the limit of %u MiB, which ended the script",
			interpreter->script->name, interpreter->too_much_text->place.line,
			interpreter->too_much_text->place.column, SCRIPT_MAX_TEXT_BYTES >> 20);
	return !interpreter->endless_loop ||
	       error_failed(error, "%s:%u:%u: this loop was ended after %d steps, and the script with it",
			    interpreter->script->name, interpreter->endless_loop->place.line,
			    interpreter->endless_loop->place.column, SCRIPT_MAX_STEPS);
}

Profile *script_run_take_batch(ScriptRun *run)
{
	Profile *batch;

	if (run->capture && !run->has_finished)
		run->drained_ns = capture_flush(run->capture);
	batch = harvest_take(run->harvest, run->plan, run->capture);
	if (run->options.is_unattended)
		harvest_prune(run->harvest);
	return batch;
}

Capture *script_run_capture(const ScriptRun *run)
{
	return run->capture;
}
