// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/heap/ledger.h"

#include "daemon/capture/clock.h"
#include "daemon/maps/file_finder.h"

#define MAX_KEPT_BYTES ((gsize)128 << 20)
/* By then a block has its stack, or will get none. */
#define PATIENCE_NS (2 * NS_PER_SECOND * FILE_FINDER_DEADLINE_S)

struct ledger {
	Processes *processes;
	GHashTable *accounts; /* by pid */
	gsize kept_bytes;
};

struct account {
	Image *image;
	GHashTable *blocks;	     /* by address */
	guint64 told_ns;	     /* of the last snapshot that had it */
	struct kstrobe_sample first; /* with no frames; it says whose the account is */
};

struct block {
	Ledger *ledger;
	guint64 time_ns;
	struct heap_tally tally;
	Observation *observation; /* NULL until it has its stack */
};

static void destroy_block(void *data)
{
	struct block *block = data;

	block->ledger->kept_bytes -= sizeof(*block) + (block->observation ? observation_bytes(block->observation) : 0);
	g_clear_pointer(&block->observation, observation_free);
	g_free(block);
}

static void destroy_account(void *data)
{
	struct account *account = data;

	g_hash_table_unref(account->blocks);
	image_unref(account->image);
	g_free(account);
}

Ledger *ledger_create(Processes *processes)
{
	Ledger *ledger = g_new(Ledger, 1);

	*ledger = (Ledger){ processes, g_hash_table_new_full(NULL, NULL, NULL, destroy_account), 0 };
	return ledger;
}

void ledger_destroy(Ledger *ledger)
{
	g_hash_table_unref(ledger->accounts);
	g_free(ledger);
}

static struct account *find_account(const Ledger *ledger, const struct kstrobe_sample *sample)
{
	return g_hash_table_lookup(ledger->accounts, GUINT_TO_POINTER(sample->task.pid));
}

/* After an exec, or with a pid that is used again, it is a new one. */
static struct account *open_account(Ledger *ledger, const struct kstrobe_sample *sample)
{
	Image *image = processes_find_image(ledger->processes, &sample->task);
	struct account *account = find_account(ledger, sample);

	if (!image || (account && account->image == image))
		return image ? account : NULL;

	account = g_new(struct account, 1);
	*account = (struct account){
		.image = image_ref(image),
		.blocks = g_hash_table_new_full(NULL, NULL, NULL, destroy_block),
		.first = { .record = sample->record, .task = sample->task, .cgroup_id = sample->cgroup_id }
	};
	account->first.record.size = sizeof(account->first);
	g_hash_table_insert(ledger->accounts, GUINT_TO_POINTER(sample->task.pid), account);
	return account;
}

gboolean ledger_enter(Ledger *ledger, const struct kstrobe_sample *sample, guint64 address)
{
	struct account *account = open_account(ledger, sample);
	struct block *block;

	if (!account || !address || ledger->kept_bytes >= MAX_KEPT_BYTES)
		return FALSE;

	block = g_new(struct block, 1);
	*block = (struct block){ .ledger = ledger, .time_ns = sample->record.time_ns };
	ledger->kept_bytes += sizeof(*block);
	g_hash_table_insert(account->blocks, GSIZE_TO_POINTER(address), block);
	return TRUE;
}

guint64 ledger_describe(Ledger *ledger, const Observation *observation, guint64 address, struct heap_tally tally)
{
	const struct account *account = find_account(ledger, observation->sample);
	struct block *block = account ? g_hash_table_lookup(account->blocks, GSIZE_TO_POINTER(address)) : NULL;

	if (!block || block->observation || block->time_ns != observation->sample->record.time_ns)
		return 0;
	block->tally = tally;
	block->observation = observation_keep(observation);
	ledger->kept_bytes += observation_bytes(block->observation);
	return block->time_ns <= account->told_ns ? account->told_ns : 0;
}

void ledger_strike(Ledger *ledger, const struct kstrobe_sample *sample, guint64 address)
{
	const struct account *account = find_account(ledger, sample);

	if (account)
		g_hash_table_remove(account->blocks, GSIZE_TO_POINTER(address));
}

static void tell_of_account(struct account *account, guint64 now_ns, const struct heap_outlet *outlet)
{
	GHashTableIter iterator;

	account->told_ns = account->first.record.time_ns = now_ns;
	if (!g_hash_table_size(account->blocks))
		heap_tell_empty(outlet, &(Observation){ .sample = &account->first });

	g_hash_table_iter_init(&iterator, account->blocks);
	for (struct block *block; g_hash_table_iter_next(&iterator, NULL, (void **)&block);) {
		if (!block->observation)
			continue;
		/* The copy is ours, and its time chooses the window. */
		((struct kstrobe_sample *)block->observation->sample)->record.time_ns = now_ns;
		heap_tell_in_use(outlet, block->observation, block->tally);
	}
}

static gboolean runs(void *pid, void *account, void *processes)
{
	return processes_runs_image(processes, GPOINTER_TO_INT(pid), ((struct account *)account)->image);
}

static gboolean awaits_stack(void *address G_GNUC_UNUSED, void *data, void *now_ns)
{
	const struct block *block = data;

	return !block->observation && block->time_ns + PATIENCE_NS > *(guint64 *)now_ns;
}

void ledger_take_snapshot(Ledger *ledger, guint64 now_ns, const struct heap_outlet *outlet)
{
	gboolean any_runs = g_hash_table_find(ledger->accounts, runs, ledger->processes) != NULL;
	GHashTableIter iterator;
	void *pid, *account;

	for (g_hash_table_iter_init(&iterator, ledger->accounts); g_hash_table_iter_next(&iterator, &pid, &account);) {
		gboolean has_ended = !runs(pid, account, ledger->processes);

		if (!has_ended || !any_runs)
			tell_of_account(account, now_ns, outlet);
		if (has_ended && !g_hash_table_find(((struct account *)account)->blocks, awaits_stack, &now_ns))
			g_hash_table_iter_remove(&iterator);
	}
}
