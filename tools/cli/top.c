// SPDX-License-Identifier: GPL-2.0
/* The hottest functions of the last few windows, redrawn as each one closes. */
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/sampling_flags.h"
#include "lib/error.h"
#include "lib/function_table.h"
#include "lib/merge.h"
#include "lib/quantity.h"
#include "lib/query/selection.h"
#include "lib/summary.h"
#include "lib/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/interrupts.h"
#include "lib/own_process.h"

#define DEFAULT_FREQUENCY_HZ 99
#define SHOWN_WINDOWS	     5
#define PLAIN_ROWS	     20

#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[2J"

static const struct grouping {
	char key;
	const char *const columns[3];
} groupings[] = {
	{ 'f', { KEY_FUNCTION } },
	{ 'b', { KEY_BINARY } },
	{ 'p', { LABEL_PID } },
	{ 't', { LABEL_TID, LABEL_THREAD } },
};

struct top {
	struct sink sink;
	int news;      /* an eventfd, written by the sink */
	GMutex lock;   /* guards the next two */
	GQueue recent; /* of profiles, oldest first */
	Selection *selection;

	Pipeline *pipeline;
	gboolean interactive;
	struct view view;
	guint series;
	GError *error; /* it ends the run */
};

static void take_profile(struct sink *sink, const Profile *profile, GBytes *encoded G_GNUC_UNUSED)
{
	struct top *top = (struct top *)sink;
	Profile *copy = profile_create();

	profile_merge(copy, profile);
	g_mutex_lock(&top->lock);
	selection_mark(top->selection, copy);
	g_queue_push_tail(&top->recent, copy);
	if (top->recent.length > SHOWN_WINDOWS)
		profile_destroy(g_queue_pop_head(&top->recent));
	g_mutex_unlock(&top->lock);
	eventfd_write(top->news, 1);
}

static Profile *sum_recent(struct top *top)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&top->lock);
	g_autoptr(Profile) sum = profile_create();

	for (const GList *link = top->recent.head; link; link = link->next)
		profile_merge(sum, link->data);

	/* Of the notices, only the selection's are shown. */
	g_ptr_array_set_size(sum->notices, 0);
	if (top->error || !selection_apply(top->selection, sum, &top->view, &top->error))
		return NULL;
	return g_steal_pointer(&sum);
}

static void print_line(const char *text, guint width)
{
	g_autoptr(GString) line = g_string_new(text);

	text_cut(line, width);
	puts(line->str);
}

static void draw_series(const struct top *top, const Profile *sum, const struct series *series, struct winsize size)
{
	g_auto(GStrv) lines = summary_lines(sum, series);
	g_autoptr(FunctionTable) table = function_table_create(sum, series, &top->view, NULL);
	/* Above the rows: our heading, the summary, notices, a blank line and the table's heading. Below: the cursor.
	 */
	int rows = top->interactive ? size.ws_row - (int)(g_strv_length(lines) + sum->notices->len) - 4 : PLAIN_ROWS;

	for (char **line = lines; *line; line++)
		print_line(*line, size.ws_col);
	for (guint i = 0; i < sum->notices->len; i++) {
		g_autofree char *text = text_for_terminal(sum->notices->pdata[i]);

		print_line(text, size.ws_col);
	}
	putchar('\n');
	if (table)
		function_table_print(table, stdout, MAX(rows, 1), size.ws_col);
}

static void draw(struct top *top)
{
	g_autoptr(Profile) sum = sum_recent(top);
	struct winsize size = {};

	if (!sum)
		return;

	if (!top->interactive) {
		for (guint i = 0; i < sum->series->len; i++) {
			draw_series(top, sum, sum->series->pdata[i], size);
			putchar('\n');
		}
	} else {
		if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row)
			size = (struct winsize){ .ws_row = 24, .ws_col = 80 };
		fputs(CLEAR_SCREEN, stdout);
		print_line("kstrobe top   by f: function  b: binary  p: process  t: thread   e: event  q: quit",
			   size.ws_col);
		if (sum->series->len)
			draw_series(top, sum, sum->series->pdata[top->series % sum->series->len], size);
		else
			printf("Sampling %s\n", pipeline_describe(top->pipeline));
	}
	fflush(stdout);
}

/* Returns FALSE to quit. */
static gboolean take_key(struct top *top)
{
	char key;

	if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q')
		return FALSE;
	top->series += key == 'e';
	for (gsize i = 0; i < G_N_ELEMENTS(groupings); i++)
		if (groupings[i].key == key)
			top->view.keys = groupings[i].columns;
	return TRUE;
}

static void follow(struct top *top, int interrupts, guint64 duration_ns)
{
	struct pollfd waits[] = { { interrupts, POLLIN, 0 },
				  { top->news, POLLIN, 0 },
				  { top->interactive ? STDIN_FILENO : -1, POLLIN, 0 } };
	guint64 end_ns = clock_now_ns() + duration_ns, now_ns;
	eventfd_t count;

	while ((now_ns = clock_now_ns()) < end_ns && !ferror(stdout) && !top->error) {
		if (top->interactive)
			draw(top);
		if (poll(waits, G_N_ELEMENTS(waits), (int)MIN((end_ns - now_ns) / NS_PER_MS + 1, G_MAXINT)) <= 0)
			continue;
		if (waits[0].revents && interrupts_wait(interrupts, 0).ssi_signo != SIGWINCH)
			return;
		if (waits[2].revents && !take_key(top))
			return;
		if (waits[1].revents && !eventfd_read(top->news, &count) && !top->interactive)
			draw(top);
	}
}

static void follow_on_screen(struct top *top, int interrupts, guint64 duration_ns, const struct termios *saved)
{
	struct termios keys = *saved;

	/* No suspending: the shell would get a terminal in this state. */
	keys.c_cc[VSUSP] = _POSIX_VDISABLE;
	keys.c_lflag &= ~(ICANON | ECHO);
	tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	setvbuf(stdout, NULL, _IOFBF, 1 << 16);
	fputs(ENTER_SCREEN, stdout);
	follow(top, interrupts, duration_ns);
	fputs(LEAVE_SCREEN, stdout);
	fflush(stdout);
	tcsetattr(STDIN_FILENO, TCSANOW, saved);
}

static gboolean run(const struct pipeline_options *options, Selection *selection, guint64 duration_ns, GError **error)
{
	struct top top = { .sink.write = take_profile, .selection = selection };
	g_autoptr(GPtrArray) keys = selection_keys(selection);
	int interrupts = interrupts_open(SIGWINCH, error);
	struct termios terminal;

	own_process_raise_file_limit();
	top.pipeline = interrupts < 0 ? NULL : pipeline_create(options, error);
	if (!top.pipeline)
		return FALSE;
	if (keys->len) {
		g_ptr_array_add(keys, NULL);
		top.view.keys = (const char *const *)keys->pdata;
	}
	top.news = eventfd(0, EFD_CLOEXEC);
	top.interactive = isatty(STDOUT_FILENO) && !tcgetattr(STDIN_FILENO, &terminal);
	g_mutex_init(&top.lock);
	pipeline_run(top.pipeline, (struct sink *[]){ &top.sink, NULL });

	if (top.interactive) {
		follow_on_screen(&top, interrupts, duration_ns, &terminal);
	} else {
		notice("sampling %s", pipeline_describe(top.pipeline));
		follow(&top, interrupts, duration_ns);
		pipeline_finish(top.pipeline);
		draw(&top);
	}

	pipeline_destroy(top.pipeline);
	g_queue_clear_full(&top.recent, (GDestroyNotify)profile_destroy);
	g_mutex_clear(&top.lock);
	close(top.news);
	if (top.error)
		g_propagate_error(error, top.error);
	return !top.error;
}

int command_top(int argc G_GNUC_UNUSED, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree char *duration = NULL;
	g_auto(SamplingFlags) flags;
	g_auto(GStrv) rest = NULL, where = NULL, by = NULL, schemas = NULL;
	g_autoptr(Selection) selection = NULL;
	guint64 duration_ns = G_MAXINT64;
	const GOptionEntry own[] = {
		{ "duration", 'd', 0, G_OPTION_ARG_STRING, &duration, "Stop after this long", "DURATION" },
		{ "where", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &where, "Show the samples that match, as in report",
		  "EXPR" },
		{ "by", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &by, "Group by these, as in report", "KEY,..." },
		{ "schema", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &schemas, "Apply this schema, as in report", "FILE" },
		{ 0 },
	};

	sampling_flags_init(&flags, DEFAULT_FREQUENCY_HZ, NS_PER_SECOND);
	g_option_context_set_summary(context, "Shows the hottest functions of the last five seconds, live.");
	rest = sampling_flags_parse(&flags, context, own, argv, error);
	if (!rest || (duration && !quantity_parse_duration("-d", duration, &duration_ns, error)))
		return COMMAND_ERROR;
	if (*rest) {
		error_usage(error, "top takes no argument '%s'; -p names a process", *rest);
		return COMMAND_ERROR;
	}
	selection = selection_create(where, by, TRUE, error);
	if (!selection || !selection_add_schemas(selection, schemas, error))
		return COMMAND_ERROR;
	return run(&flags.options, selection, duration_ns, error) ? 0 : COMMAND_ERROR;
}
