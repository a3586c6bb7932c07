// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the sites that daemon/probes finds, as JSON, for test_sites.py:
 *
 *   functions PID FILE PATTERN | returns PID FILE PATTERN | usdts PID FILE PROVIDER NAME | command COMMAND PATTERN
 *   tracepoints CATEGORY NAME
 */
#include <jansson.h>

#include "daemon/probes/arguments.h"
#include "daemon/probes/finder.h"
#include "daemon/probes/probe.h"
#include "daemon/symbolize/indexer/main.h"
#include "lib/error.h"

static json_t *describe_arguments(const Site *site)
{
	json_t *arguments = json_array();

	for (guint i = 0; i < (site->kind == SITE_USDT ? site_count_arguments(site) : 8); i++) {
		struct kstrobe_fetch fetch;

		json_array_append_new(
			arguments, site_fetch_argument(site, i, &fetch, NULL)
					   ? json_pack("[iiiIi]", fetch.base, fetch.index, fetch.loads,
						       (json_int_t)fetch.offsets[0],
						       fetch.flags & KSTROBE_FETCH_SIGNED ? -fetch.bytes : fetch.bytes)
					   : json_null());
	}
	return arguments;
}

/* Null for the trampoline. */
static json_t *describe_exits(const Site *site)
{
	json_t *exits = site->exits ? json_array() : json_null();

	for (guint i = 0; site->exits && i < site->exits->len; i++) {
		const struct site_exit *exit = &g_array_index(site->exits, struct site_exit, i);

		json_array_append_new(exits, json_pack("[Ii]", (json_int_t)exit->offset, exit->kind));
	}
	return exits;
}

static GPtrArray *find(SiteFinder *finder, char **argv, GError **error)
{
	pid_t pid = (pid_t)g_ascii_strtoll(argv[2], NULL, 10);

	if (g_str_equal(argv[1], "command"))
		return site_finder_functions_of_command(finder, argv[2], argv[3], error);
	if (g_str_equal(argv[1], "tracepoints"))
		return site_finder_tracepoints(finder, argv[2], argv[3], error);
	if (g_str_equal(argv[1], "usdts"))
		return site_finder_usdts(finder, pid, argv[3], argv[4], argv[5], error);
	return site_finder_functions(finder, pid, argv[3], argv[4], error);
}

int main(int argc, char **argv)
{
	g_autoptr(SiteFinder) finder = NULL;
	g_autoptr(GPtrArray) sites = NULL;
	g_autoptr(GError) error = NULL;
	json_auto_t *rows = NULL;

	indexer_main(argc, argv);
	finder = site_finder_create();
	site_finder_seek_exits(finder, g_str_equal(argv[1], "returns"));
	sites = find(finder, argv, &error);
	rows = json_array();
	for (guint i = 0; sites && !error && i < sites->len; i++) {
		Site *site = sites->pdata[i];
		g_autoptr(Probe) probe = probe_create(site, g_str_equal(argv[1], "returns"), &error);
		g_autofree char *name = g_utf8_make_valid(site->name, -1);

		if (probe)
			json_array_append_new(rows, json_pack("{ss ss sI sI si so so ss* ss*}", "file",
							      site->file ? site->file->path : "", "name", name,
							      "offset", (json_int_t)probe->request.offset, "semaphore",
							      (json_int_t)probe->request.semaphore, "tracepoint",
							      probe->request.tracepoint, "arguments",
							      describe_arguments(site), "exits", describe_exits(site),
							      "refusal", site->refusal, "caveat", site->caveat));
	}
	return error ? error_report(error) : json_dumpf(rows, stdout, 0);
}
