// SPDX-License-Identifier: GPL-2.0
/* Kernel names from a laid-out /proc, while modules come and go. */
#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "daemon/capture/clock.h"
#include "daemon/symbolize/module_history.h"

#define CORE                                                                                                    \
	"0 A percpu\n800 T before\n1000 T first\n1000 T _stext\n1100 t __schedule\n1100 T __sched_text_start\n" \
	"2000 D _etext\n3000 D data\n"
#define ONE    "one 4096 0 - Live 0x5000 (OE)\n"
#define TWO    "two 4096 0 - Live 0x5000\n"
#define STEADY "steady 4096 1 one, Live 0x8000\n"

struct machine {
	char *folder;
	KernelSymbols *symbols;
	ModuleHistory *history;
	int announcer;
};

static void put(const struct machine *machine, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(machine->folder, name, NULL);

	assert_true(text ? g_file_set_contents(path, text, -1, NULL) : !g_unlink(path));
}

static int boot(void **state)
{
	struct machine *machine = *state = g_new(struct machine, 1);
	int ends[2];

	machine->folder = g_dir_make_tmp(NULL, NULL);
	put(machine, "module", "");
	put(machine, "modules", ONE STEADY);
	put(machine, "kallsyms",
	    CORE "5000 t cleanup_module\t[one]\n5000 t in_one\t[one]\n5400 d variable\t[one]\n"
		 "8000 t in_steady\t[steady]\n8800 t generated\t[bpf]\n");
	assert_false(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	machine->announcer = ends[0];
	machine->symbols = kernel_symbols_create(machine->folder, machine->folder);
	machine->history = module_history_create(machine->folder, machine->folder, ends[1], machine->symbols);
	return 0;
}

static int halt(void **state)
{
	g_autofree struct machine *machine = *state;
	g_autofree char *folder = machine->folder;

	module_history_destroy(machine->history);
	kernel_symbols_destroy(machine->symbols);
	close(machine->announcer);
	put(machine, "module", NULL);
	put(machine, "modules", NULL);
	put(machine, "kallsyms", NULL);
	return g_rmdir(folder);
}

static void announce(const struct machine *machine, const char *event)
{
	assert_true(write(machine->announcer, event, strlen(event) + 1) > 0);
}

/* The era of a sample that is taken now, and drained at once. */
static guint32 sample(const struct machine *machine)
{
	g_usleep(1);
	return module_history_era(machine->history, clock_now_ns());
}

static const char *owner(const struct machine *machine, guint32 era, guint64 address)
{
	static struct kernel_binary module;

	return module_history_find(machine->history, era, address, &module) ? module.path : "none";
}

static void assert_name(const struct machine *machine, const char *path, guint64 offset, const char *expected)
{
	g_autofree char *name = kernel_symbols_find(machine->symbols, path, "", offset);

	assert_string_equal(name ?: "none", expected);
}

static void addresses_get_their_own_names(void **state)
{
	const struct machine *machine = *state;

	assert_int_equal(kernel_symbols_core(machine->symbols)->start, 0x1000);
	assert_int_equal(kernel_symbols_core(machine->symbols)->end, 0x2000);
	assert_name(machine, PATH_KERNEL, 0, "first");
	assert_name(machine, PATH_KERNEL, 0x180, "__schedule");
	assert_null(kernel_symbols_find(machine->symbols, PATH_KERNEL, "another build", 0x180));
	assert_name(machine, "[one]", 0x10, "in_one");
	assert_name(machine, "[one]", 0x410, "none");
	assert_name(machine, "[steady]", 0x810, "none");
	assert_string_equal(owner(machine, sample(machine), 0x6000), "none");
}

/* A module's size counts its data, which may lie far away, and generated code is not always listed. */
static void code_behind_a_module_does_not_get_its_last_name(void **state)
{
	const struct machine *machine = *state;
	const guint page = getpagesize();
	g_autofree char *symbols =
		g_strdup_printf(CORE "%x t last\t[apart]\n100000 t long\t[apart]\n1f0000 d variable\t[apart]\n",
				0x100000 + 2 * page + 0x10);

	put(machine, "modules", "apart 1048576 0 - Live 0x100000\n");
	put(machine, "kallsyms", symbols);
	assert_name(machine, "[apart]", 2 * page, "long");
	assert_name(machine, "[apart]", 3 * page - 1, "last");
	assert_name(machine, "[apart]", 3 * page, "none");
}

static void hidden_addresses_give_no_names(void **state)
{
	const struct machine *machine = *state;

	put(machine, "modules", "one 4096 0 - Live 0x0000000000000000\n");
	put(machine, "kallsyms", "0 T _stext\n0 T first\n0 T _etext\n0 t in_one\t[one]\n");
	assert_null(kernel_symbols_core(machine->symbols));
	assert_name(machine, PATH_KERNEL, 0, "none");
	assert_name(machine, "[one]", 0, "none");
}

static void module_goes_and_another_takes_its_address(void **state)
{
	const struct machine *machine = *state;
	guint32 loaded = sample(machine), going, gone, coming;
	guint64 early_ns = clock_now_ns();

	assert_name(machine, "[one]", 0, "in_one");
	put(machine, "modules", STEADY);
	announce(machine, "remove@/module/one");
	going = sample(machine);
	gone = sample(machine);
	put(machine, "kallsyms", CORE "5000 t in_two\t[two]\n8000 t in_steady\t[steady]\n");
	put(machine, "modules", TWO STEADY);
	announce(machine, "add@/module/two");
	coming = sample(machine);

	assert_string_equal(owner(machine, loaded, 0x5010), "[one]");
	assert_string_equal(owner(machine, going, 0x5010), "[one]");
	assert_string_equal(owner(machine, gone, 0x5010), "none");
	assert_string_equal(owner(machine, coming, 0x5010), "[two]");
	assert_string_equal(owner(machine, sample(machine), 0x5010), "[two]");
	assert_string_equal(owner(machine, module_history_era(machine->history, early_ns), 0x5010), "[one]");
	assert_name(machine, "[one]", 0x10, "in_one");
	assert_name(machine, "[two]", 0x10, "in_two");
}

/* A file stands in for /sys/module, since not all file systems count a folder's links. */
static void module_that_fails_to_initialise_is_seen_by_its_folder(void **state)
{
	const struct machine *machine = *state;
	g_autofree char *folder = g_build_filename(machine->folder, "module", NULL);
	g_autofree char *another = g_build_filename(machine->folder, "another", NULL);

	sample(machine);
	put(machine, "modules", "slow 4096 1 - Loading 0xa000\n" ONE STEADY);
	assert_string_equal(owner(machine, sample(machine), 0xa010), "none");
	assert_false(link(folder, another));
	assert_string_equal(owner(machine, sample(machine), 0xa010), "[slow]");

	put(machine, "modules", ONE STEADY);
	put(machine, "another", NULL);
	sample(machine);
	assert_string_equal(owner(machine, sample(machine), 0xa010), "none");
}

/* Each module is at the one address. However seldom samples come, none is given to a module that was not there. */
static void no_sample_meets_the_wrong_module(void **state)
{
	static const char *const lists[] = { STEADY, ONE STEADY, TWO STEADY };
	static const char *const names[] = { "none", "one", "two" };
	const struct machine *machine = *state;
	g_autoptr(GRand) dice = g_rand_new_with_seed(3);
	int loaded = 1, placed = 0;

	for (int round = 0; round < 300; round++) {
		guint seen = 1U << loaded;
		const char *path;
		guint32 era;

		for (int changes = g_rand_int_range(dice, 0, 5); changes > 0; changes--) {
			int next = loaded ? 0 : g_rand_int_range(dice, 1, 3);
			g_autofree char *event =
				g_strdup_printf("%s@/module/%s", next ? "add" : "remove", names[next + loaded]);

			put(machine, "modules", lists[next]);
			announce(machine, event);
			loaded = next;
			seen |= 1U << loaded;
		}

		era = sample(machine);
		path = owner(machine, era, 0x5010);
		placed += *path == '[';
		assert_true(*path != '[' || seen >> 1 == (g_str_equal(path, "[one]") ? 1 : 2));
		assert_string_equal(owner(machine, era, 0x8010), "[steady]");
	}
	assert_true(placed > 50);
	assert_string_equal(owner(machine, 1, 0x8010), "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(addresses_get_their_own_names, boot, halt),
		cmocka_unit_test_setup_teardown(code_behind_a_module_does_not_get_its_last_name, boot, halt),
		cmocka_unit_test_setup_teardown(hidden_addresses_give_no_names, boot, halt),
		cmocka_unit_test_setup_teardown(module_goes_and_another_takes_its_address, boot, halt),
		cmocka_unit_test_setup_teardown(module_that_fails_to_initialise_is_seen_by_its_folder, boot, halt),
		cmocka_unit_test_setup_teardown(no_sample_meets_the_wrong_module, boot, halt),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
