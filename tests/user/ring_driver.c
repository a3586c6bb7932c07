// SPDX-License-Identifier: GPL-2.0
/*
 * ring_driver RECORDS FLAG...: takes the file as a ring of a capture with these flags of `kstrobe record`, and prints
 * its batch. The processes of its samples must still live.
 */
#include <stdio.h>

#include "daemon/capture/module_ring.h"
#include "daemon/intake.h"
#include "daemon/sampling_flags.h"
#include "daemon/window_facts.h"
#include "daemon/window_profile.h"
#include "lib/batch.h"
#include "lib/error.h"

static void add_to_window(void *window, const Observation *observation)
{
	window_observe(window, observation);
}

static void drain(GBytes *records, struct capture_handlers handlers)
{
	struct kstrobe_ring_control control = { .head = g_bytes_get_size(records) };
	struct module_ring ring = { .control = &control,
				    .data = g_bytes_get_data(records, NULL),
				    .bytes = 1U << g_bit_storage(control.head),
				    .source_count = 1,
				    .handlers = handlers };

	module_ring_drain(&ring.feed, FEED_EMPTY - 1);
}

static GBytes *make_batch(GBytes *records, const struct pipeline_options *options)
{
	g_autoptr(Knowledge) knowledge = knowledge_create(FALSE);
	const struct window_setting setting = { .source = SOURCE_MODULE,
						.events = options->capture.events,
						.processes = processes_create(),
						.finder = file_finder_create(knowledge->files, NULL, FALSE),
						.kernel = knowledge->kernel,
						.cgroups = cgroups_create(),
						.jit_reader = jit_reader_create(FALSE) };
	Hits *hits = hits_create(&options->capture, &options->targets, setting.processes, NULL);
	g_autoptr(Window) window = window_create(clock_now_ns(), &setting);
	Intake *intake = intake_create(&setting, &options->capture, hits, (struct observer){ add_to_window, window });
	g_autoptr(Profile) profile = NULL;
	g_autoptr(GBytes) encoded = NULL;

	drain(records, intake_handlers(intake));
	window->end_ns = clock_now_ns();
	profile = window_to_profile(window);

	intake_destroy(intake);
	hits_destroy(hits);
	jit_reader_destroy(setting.jit_reader);
	file_finder_destroy(setting.finder);
	cgroups_destroy(setting.cgroups);
	processes_destroy(setting.processes);
	encoded = batch_encode(profile);
	return batch_compress(encoded);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GMappedFile) file = g_mapped_file_new(argv[1], FALSE, &error);
	g_autoptr(GBytes) records = NULL, batch = NULL;
	g_auto(SamplingFlags) flags;

	sampling_flags_init(&flags, 1, NS_PER_SECOND);
	if (!file || !sampling_flags_parse_list(&flags, argv + 2, &error))
		return error_report(error);
	records = g_mapped_file_get_bytes(file);
	batch = make_batch(records, &flags.options);
	return fwrite(g_bytes_get_data(batch, NULL), g_bytes_get_size(batch), 1, stdout) != 1;
}
