// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/script_ring/kernel.h"

#include <glib/gstdio.h>

#include "daemon/capture/side_band.h"
#include "daemon/symbolize/module_history.h"
#include "tests/fuzz/shared/processes.h"

#define KALLSYMS                        \
	"8000000000000000 T _stext\n"   \
	"8000000000000100 T vfs_read\n" \
	"8000000000001000 T _etext\n"

static const struct kernel_binary one_module = { .path = "[module]",
						 .start = 0x8000000000010000,
						 .end = 0x8000000000020000 };

KernelSymbols *fuzz_kernel_symbols(void)
{
	g_autofree char *folder = g_dir_make_tmp("kstrobe-fuzz-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(folder, "kallsyms", NULL);
	KernelSymbols *symbols = kernel_symbols_create(folder, folder);

	g_assert_true(g_file_set_contents(path, KALLSYMS, -1, NULL));
	g_assert_nonnull(kernel_symbols_core(symbols));
	g_assert_no_errno(g_unlink(path));
	g_assert_no_errno(g_rmdir(folder));
	return symbols;
}

/* The backend's state is the number of hits that were lost. */

void fuzz_kernel_lose(Capture *capture, guint64 hits)
{
	*(guint64 *)capture->state += hits;
}

static gboolean start(Capture *capture, GError **error G_GNUC_UNUSED)
{
	capture->state = g_new0(guint64, 1);
	for (guint i = 0; i < capture->probes->len; i++) {
		((Probe *)capture->probes->pdata[i])->index = (int)i;
		g_ptr_array_add(capture->attached, capture->probes->pdata[i]);
	}
	return TRUE;
}

static void do_nothing(Capture *capture G_GNUC_UNUSED)
{
}

static void read_stats(Capture *capture, guint event, struct kstrobe_stats *stats)
{
	if (event == capture->events->len - 1)
		stats->lost[KSTROBE_LOSS_RING_FULL].weight = *(guint64 *)capture->state;
}

static void read_probe_stats(Capture *capture, struct kstrobe_probe_stats *stats)
{
	if (!stats->probe)
		stats->missed = *(guint64 *)capture->state;
}

static void destroy(Capture *capture)
{
	g_free(capture->state);
}

const struct backend module_backend = {
	.name = SOURCE_MODULE,
	.start = start,
	.refresh = do_nothing,
	.stats = read_stats,
	.probe_stats = read_probe_stats,
	.stop = do_nothing,
	.destroy = destroy,
};

struct side_band *side_band_open(Capture *capture)
{
	fuzz_processes_renew(capture->processes);
	return NULL;
}

void side_band_close(struct side_band *side_band G_GNUC_UNUSED)
{
}

Cgroups *side_band_cgroups(const struct side_band *side_band G_GNUC_UNUSED)
{
	return NULL;
}

void side_band_follow_cpu(struct side_band *side_band G_GNUC_UNUSED, guint cpu G_GNUC_UNUSED)
{
}

gboolean side_band_was_whole(struct side_band *side_band G_GNUC_UNUSED)
{
	return TRUE;
}

int module_history_subscribe(void)
{
	return -1;
}

ModuleHistory *module_history_create(const char *proc G_GNUC_UNUSED, const char *sys G_GNUC_UNUSED,
				     int events G_GNUC_UNUSED, KernelSymbols *symbols G_GNUC_UNUSED)
{
	return NULL;
}

void module_history_destroy(ModuleHistory *history G_GNUC_UNUSED)
{
}

guint32 module_history_era(ModuleHistory *history G_GNUC_UNUSED, guint64 time_ns G_GNUC_UNUSED)
{
	return 0;
}

gboolean module_history_find(ModuleHistory *history G_GNUC_UNUSED, guint32 era G_GNUC_UNUSED, guint64 address,
			     struct kernel_binary *module)
{
	*module = one_module;
	return address >= module->start && address < module->end;
}
