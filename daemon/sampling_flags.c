// SPDX-License-Identifier: GPL-2.0
#include "daemon/sampling_flags.h"

#include <string.h>

#include "lib/error.h"
#include "lib/quantity.h"

/* A timeline has every wait of 100 us or more. */
#define TIMELINE_WAIT_FREQUENCY_HZ 10000
#define MAX_PATTERN_BYTES	   2048

static struct capture_options *capture_of(void *flags)
{
	return &((SamplingFlags *)flags)->options.capture;
}

static gboolean add_once(GArray *events, const struct event *event, GError **error)
{
	for (guint i = 0; i < events->len; i++)
		if (g_str_equal(g_array_index(events, struct event, i).name, event->name))
			return error_usage(error, "the event %s is named twice", event->name);
	if (events->len == KSTROBE_MAX_SOURCES)
		return error_usage(error, "at most %d events can be sampled at once", KSTROBE_MAX_SOURCES);
	g_array_append_vals(events, event, 1);
	return TRUE;
}

static gboolean add_event(void *events, const char *text, GError **error)
{
	struct event event;

	return event_parse(text, &event, error) && add_once(events, &event, error);
}

static gboolean add_counted(void *events, const char *text, GError **error)
{
	struct event event;

	return event_parse(text, &event, error) && event_make_counted(&event, error) && add_once(events, &event, error);
}

static gboolean add_profiler(void *set, const char *text, GError **error)
{
	return profiler_set_add(set, text, error);
}

static gboolean add_pid(void *pids, const char *text, GError **error)
{
	guint64 number;
	pid_t pid;

	if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT32, &number, NULL))
		return error_usage(error, "-p takes a process id, not '%s'", text);
	pid = (pid_t)number;
	g_array_append_val(pids, pid);
	return TRUE;
}

static gboolean add_each(void *to, const char *list, gboolean (*add)(void *, const char *, GError **), GError **error)
{
	g_auto(GStrv) items = g_strsplit(list, ",", -1);

	if (!*items)
		return add(to, "", error);
	for (char **item = items; *item; item++)
		if (!add(to, g_strstrip(*item), error))
			return FALSE;
	return TRUE;
}

static gboolean on_event(const char *flag G_GNUC_UNUSED, const char *value, void *flags, GError **error)
{
	return add_each(capture_of(flags)->events, value, add_event, error);
}

static gboolean on_pid(const char *flag G_GNUC_UNUSED, const char *value, void *flags, GError **error)
{
	return add_each(capture_of(flags)->pids, value, add_pid, error);
}

static gboolean parse_count32(const char *flag, const char *value, guint32 max, guint32 *result, GError **error)
{
	guint64 count;

	if (!quantity_parse_count(flag, value, max, &count, error))
		return FALSE;
	*result = count;
	return TRUE;
}

static gboolean on_frequency(const char *flag, const char *value, void *flags, GError **error)
{
	if (!g_ascii_strcasecmp(value, "max"))
		value = G_STRINGIFY(KSTROBE_MAX_FREQUENCY_HZ);
	return parse_count32(flag, value, KSTROBE_MAX_FREQUENCY_HZ, &capture_of(flags)->frequency_hz, error);
}

static gboolean on_period(const char *flag, const char *value, void *flags, GError **error)
{
	return quantity_parse_count(flag, value, KSTROBE_MAX_PERIOD, &capture_of(flags)->period, error);
}

static gboolean on_depth(const char *flag, const char *value, void *flags, GError **error)
{
	return parse_count32(flag, value, KSTROBE_MAX_USER_FRAMES, &capture_of(flags)->user_frames, error);
}

static gboolean on_ring_size(const char *flag, const char *value, void *flags, GError **error)
{
	guint64 bytes;

	if (!quantity_parse_bytes(flag, value, KSTROBE_MIN_RING_BYTES, KSTROBE_MAX_RING_BYTES, &bytes, error))
		return FALSE;
	capture_of(flags)->ring_bytes = 1U << g_bit_storage(bytes - 1);
	return TRUE;
}

static gboolean on_budget(const char *flag, const char *value, void *flags, GError **error)
{
	guint64 ppm;

	if (!quantity_parse_percent(flag, value, KSTROBE_MAX_BUDGET_PPM, &ppm, error))
		return FALSE;
	capture_of(flags)->budget_ppm = ppm;
	return TRUE;
}

static gboolean on_window(const char *flag, const char *value, void *flags, GError **error)
{
	guint64 *window_ns = &((SamplingFlags *)flags)->options.window_ns;

	return quantity_parse_duration(flag, value, window_ns, error) &&
	       (*window_ns >= MIN_WINDOW_NS || error_usage(error, "%s must be at least 100ms", flag));
}

/* @choices is a list with | between its items. Returns the index of @value in it, or -1. */
static int choose(const char *flag, const char *value, const char *choices, GError **error)
{
	g_auto(GStrv) items = g_strsplit(choices, "|", -1);

	for (int i = 0; items[i]; i++)
		if (!g_ascii_strcasecmp(items[i], value))
			return i;
	error_usage(error, "%s takes %s, not '%s'", flag, choices, value);
	return -1;
}

static gboolean on_source(const char *flag, const char *value, void *flags, GError **error)
{
	int choice = choose(flag, value, SOURCE_MODULE "|" SOURCE_PERF, error);

	capture_of(flags)->source = choice ? SOURCE_PERF : SOURCE_MODULE;
	return choice >= 0;
}

static gboolean on_unwind(const char *flag, const char *value, void *flags, GError **error)
{
	int choice = choose(flag, value, "auto|fp", error);

	capture_of(flags)->copy_stacks = choice == 0;
	return choice >= 0;
}

static gboolean on_profiler(const char *flag G_GNUC_UNUSED, const char *value, void *flags, GError **error)
{
	return add_each(&((SamplingFlags *)flags)->profilers, value, add_profiler, error);
}

static gboolean on_counted(const char *flag G_GNUC_UNUSED, const char *value, void *flags, GError **error)
{
	return add_each(((SamplingFlags *)flags)->counted, value, add_counted, error);
}

static gboolean on_call_graph(const char *flag G_GNUC_UNUSED, const char *value, void *flags, GError **error)
{
	return !value || on_unwind("--unwind", g_str_has_prefix(value, "dwarf") ? "auto" : value, flags, error);
}

static void add_target_flags(SamplingFlags *flags, GOptionGroup *group)
{
	struct capture_options *capture = capture_of(flags);
	const GOptionEntry entries[] = {
		{ "all-cpus", 'a', 0, G_OPTION_ARG_NONE, &flags->whole_system, "The whole system", NULL },
		{ "pid", 'p', 0, G_OPTION_ARG_CALLBACK, on_pid, "A process and its descendants", "PID,..." },
		{ "cgroup", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &capture->cgroups,
		  "A cgroup and those below it; may be repeated", "PATH" },
		{ "idle", 0, 0, G_OPTION_ARG_NONE, &capture->idle, "Idle CPUs too", NULL },
		{ "source", 0, 0, G_OPTION_ARG_CALLBACK, on_source, "Where samples come from", "module|perf" },
		{ "budget", 0, 0, G_OPTION_ARG_CALLBACK, on_budget,
		  "The share of each CPU above which the module samples less often (5%)", "PERCENT" },
		{ "ring-size", 0, 0, G_OPTION_ARG_CALLBACK, on_ring_size, "The buffer of each CPU", "BYTES" },
		{ 0 },
	};

	g_option_group_add_entries(group, entries);
}

static void add_counting_flags(GOptionGroup *group)
{
	const GOptionEntry entries[] = {
		{ "event", 'e', 0, G_OPTION_ARG_CALLBACK, on_counted,
		  "May be repeated; the default is task-clock and context-switches, and with a PMU, cycles and "
		  "instructions",
		  "EVENT" },
		{ 0 },
	};

	g_option_group_add_entries(group, entries);
}

static void add_sampling_flags(SamplingFlags *flags, GOptionGroup *group)
{
	struct pipeline_options *options = &flags->options;
	g_autofree char *profilers = profiler_list();
	const GOptionEntry entries[] = {
		{ "profiler", 0, 0, G_OPTION_ARG_CALLBACK, on_profiler, "What to measure; may be repeated",
		  g_intern_string(profilers) },
		{ "event", 'e', 0, G_OPTION_ARG_CALLBACK, on_event,
		  "May be repeated; the default is cycles, or timer where there is no PMU", "EVENT" },
		{ "function", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->targets.functions,
		  "For calls and latency: NAME, FILE:NAME or kernel:NAME, with wildcards; may be repeated", "PATTERN" },
		{ "freq", 'F', 0, G_OPTION_ARG_CALLBACK, on_frequency,
		  "Samples a second on each CPU, or of a thread's waiting", "HZ" },
		{ "count", 'c', 0, G_OPTION_ARG_CALLBACK, on_period, "Events, nanoseconds or bytes for each sample",
		  "PERIOD" },
		{ "timeline", 0, 0, G_OPTION_ARG_NONE, &options->keeps_times, "Keep the time of each sample", NULL },
		{ "csw", 0, 0, G_OPTION_ARG_CALLBACK, on_counted,
		  "Log each thread's count of these at every switch, on a timeline", "EVENT,..." },
		{ "unwind", 0, 0, G_OPTION_ARG_CALLBACK, on_unwind, "How to walk user stacks", "auto|fp" },
		{ "window", 0, 0, G_OPTION_ARG_CALLBACK, on_window, "How often a batch is closed", "DURATION" },
		{ "raw", 0, 0, G_OPTION_ARG_NONE, &options->raw, "Keep file identities and offsets, and no names",
		  NULL },
		{ "no-attach", 0, 0, G_OPTION_ARG_NONE, &options->no_attach, "Do not ask JVMs for their perf maps",
		  NULL },
		{ "sample-cpu", 0, 0, G_OPTION_ARG_NONE, &options->label_cpus, "Label samples with their CPU", NULL },
		{ "max-depth", 0, 0, G_OPTION_ARG_CALLBACK, on_depth, "User frames in a stack (1024)", "FRAMES" },
		/* perf's ways to ask for stacks, which we always take. */
		{ "stacks", 'g', G_OPTION_FLAG_HIDDEN | G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, on_call_graph,
		  NULL, NULL },
		{ "call-graph", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_CALLBACK, on_call_graph, NULL, NULL },
		{ 0 },
	};

	g_option_group_add_entries(group, entries);
}

static GOptionGroup *make_group(SamplingFlags *flags, const GOptionEntry *own)
{
	GOptionGroup *group = g_option_group_new("", "", "", flags, NULL);
	const GOptionEntry script[] = {
		{ "script", 0, 0, G_OPTION_ARG_FILENAME, &flags->script,
		  "One of the daemon's scripts, in place of a profiler", "NAME" },
		{ 0 },
	};

	add_target_flags(flags, group);
	if (flags->only_counts)
		add_counting_flags(group);
	else
		add_sampling_flags(flags, group);
	if (flags->takes_script)
		g_option_group_add_entries(group, script);
	g_option_group_add_entries(group, own);
	return group;
}

/* GLib takes no attached values. Only flags are split, so this stops at "--" and at a word that follows no flag. */
static GStrv detach_values(char **argv)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	gboolean after_flag = TRUE;

	for (; *argv && !g_str_equal(*argv, "--") && (**argv == '-' || after_flag); argv++) {
		const char *word = *argv;
		gsize letters = word[0] == '-' ? 1 + strspn(word + 1, "ag") : 0;
		gboolean attached = letters && word[letters] && strchr("FIcdefop", word[letters]) && word[letters + 1];
		g_autofree char *flag = g_strndup(word, attached ? letters + 1 : strlen(word));

		g_strv_builder_add(words, flag);
		if (attached)
			g_strv_builder_add(words, word + letters + 1);
		after_flag = letters && !attached && word[letters] && !strchr(word, '=');
	}
	g_strv_builder_addv(words, (const char **)argv);
	return g_strv_builder_end(words);
}

static gboolean check_functions(const SamplingFlags *flags, GError **error)
{
	const char *taker = profiler_set_find_function_taker(flags->profilers);
	char **patterns = flags->options.targets.functions;

	if (taker && !patterns)
		return error_usage(error, "--profiler %s needs --function, to say which", taker);
	if (patterns && !taker)
		return error_usage(error, "--function is for --profiler calls and --profiler latency");
	for (; patterns && *patterns; patterns++)
		if (!*g_strstrip(*patterns) || strlen(*patterns) > MAX_PATTERN_BYTES)
			return error_usage(error, "--function takes a pattern of 1 to %d bytes", MAX_PATTERN_BYTES);
	return TRUE;
}

static gboolean check_script(const SamplingFlags *flags, GError **error)
{
	const struct pipeline_options *options = &flags->options;
	const struct capture_options *capture = &options->capture;

	if (strchr(flags->script, '/'))
		return error_usage(error, "--script takes the name of a script that kstrobed has, and no path; "
					  "`kstrobe script` runs a file");
	if (flags->profilers || flags->counted->len || capture->events->len || capture->period ||
	    capture->frequency_hz || capture->user_frames || !capture->copy_stacks || capture->idle ||
	    options->keeps_times || options->label_cpus)
		return error_usage(error,
				   "a script says what it samples, so it takes no profiler, event, function, rate, "
				   "timeline, csw, idle, sample-cpu, unwind or max-depth");
	return g_strcmp0(capture->source, SOURCE_PERF) || error_usage(error, "a script needs the module");
}

static gboolean check(const SamplingFlags *flags, GError **error)
{
	const struct capture_options *capture = &flags->options.capture;

	if (capture->period && capture->frequency_hz)
		return error_usage(error, "-F and -c both set the rate; give one of them");
	if (flags->whole_system + (capture->pids->len > 0) + (capture->cgroups != NULL) > 1)
		return error_usage(error, "-a, -p and --cgroup each say what to sample; give one of them");
	return flags->script ? check_script(flags, error) : check_functions(flags, error);
}

static void choose_counted_events(SamplingFlags *flags)
{
	static const char *const defaults[] = { "task-clock", "context-switches", "cycles", "instructions" };
	struct capture_options *capture = capture_of(flags);
	gboolean has_none = !flags->counted->len;

	for (gsize i = 0; has_none && i < G_N_ELEMENTS(defaults); i++) {
		struct event *event;

		add_counted(flags->counted, defaults[i], NULL);
		event = &g_array_index(flags->counted, struct event, i);
		event->need = event_needs_pmu(event) ? EVENT_OPTIONAL : EVENT_REQUIRED;
	}
	g_array_append_vals(capture->events, flags->counted->data, flags->counted->len);
}

void sampling_flags_log_switches(SamplingFlags *flags)
{
	GArray *events = capture_of(flags)->events;

	flags->options.keeps_times = flags->options.label_cpus = TRUE;
	for (guint i = 0; i < events->len; i++)
		if (g_array_index(events, struct event, i).source.type == KSTROBE_SOURCE_COUNT)
			g_array_index(events, struct event, i).source.flags |= KSTROBE_SOURCE_EACH_SWITCH;
}

static int compare_for_capture(const void *a, const void *b)
{
	return (((const struct event *)a)->source.type == KSTROBE_SOURCE_PROBE) -
	       (((const struct event *)b)->source.type == KSTROBE_SOURCE_PROBE);
}

static gboolean choose_events(SamplingFlags *flags, GError **error)
{
	struct pipeline_options *options = &flags->options;
	struct capture_options *capture = &options->capture;

	if (flags->script)
		return TRUE;
	if (flags->only_counts) {
		choose_counted_events(flags);
		return TRUE;
	}

	options->keeps_times |= flags->counted->len > 0;
	options->has_requests = profiler_set_has(flags->profilers, PROFILER_REQUESTS);
	capture->needs_module = options->has_requests ? PROFILER_REQUESTS : NULL;
	capture->default_wait_frequency_hz = options->keeps_times ? TIMELINE_WAIT_FREQUENCY_HZ : 0;
	if (!profiler_set_choose_events(flags->profilers, options->keeps_times, capture->events, error))
		return FALSE;
	g_array_append_vals(capture->events, flags->counted->data, flags->counted->len);
	g_array_sort(capture->events, compare_for_capture);
	if (flags->counted->len)
		sampling_flags_log_switches(flags);

	return capture->events->len <= KSTROBE_MAX_SOURCES ||
	       error_usage(error, "these events and profilers take %u sources, and the limit is %d",
			   capture->events->len, KSTROBE_MAX_SOURCES);
}

GStrv sampling_flags_parse(SamplingFlags *flags, GOptionContext *context, const GOptionEntry *own, char **argv,
			   GError **error)
{
	g_auto(GStrv) words = detach_values(argv);

	g_option_context_set_main_group(context, make_group(flags, own));
	g_option_context_set_strict_posix(context, TRUE);
	if (!g_option_context_parse_strv(context, &words, error))
		return NULL;
	if (flags->options.targets.functions && !flags->profilers)
		profiler_set_add(&flags->profilers, PROFILER_CALLS, NULL);
	if (!check(flags, error) || !choose_events(flags, error))
		return NULL;
	return g_strdupv(words + 1 + (g_strcmp0(words[1], "--") == 0));
}

GStrv sampling_flags_extract(const GOptionEntry *own, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_auto(GStrv) words = detach_values(argv);

	g_option_context_add_main_entries(context, own, NULL);
	g_option_context_set_ignore_unknown_options(context, TRUE);
	g_option_context_set_help_enabled(context, FALSE);
	g_option_context_parse_strv(context, &words, NULL);
	return g_strdupv(words + 1);
}

gboolean sampling_flags_parse_list(SamplingFlags *flags, char *const *list, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) argv = NULL, rest = NULL;

	g_strv_builder_add(builder, "kstrobe");
	g_strv_builder_addv(builder, (const char **)list);
	argv = g_strv_builder_end(builder);

	flags->takes_script = TRUE;
	g_option_context_set_help_enabled(context, FALSE);
	rest = sampling_flags_parse(flags, context, (const GOptionEntry[]){ {} }, argv, error);
	return rest && (!*rest || error_usage(error, "'%s' is not a flag", *rest));
}

void sampling_flags_init(SamplingFlags *flags, guint32 frequency_hz, guint64 window_ns)
{
	*flags = (SamplingFlags){ .options.window_ns = window_ns };
	capture_of(flags)->copy_stacks = TRUE;
	capture_of(flags)->default_frequency_hz = frequency_hz;
	capture_of(flags)->events = g_array_new(FALSE, FALSE, sizeof(struct event));
	capture_of(flags)->pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	flags->counted = g_array_new(FALSE, FALSE, sizeof(struct event));
}

void sampling_flags_deinit(SamplingFlags *flags)
{
	g_clear_pointer(&capture_of(flags)->events, g_array_unref);
	g_clear_pointer(&capture_of(flags)->pids, g_array_unref);
	g_clear_pointer(&flags->counted, g_array_unref);
	g_strfreev(capture_of(flags)->cgroups);
	g_strfreev(flags->options.targets.functions);
	g_free(flags->script);
}
