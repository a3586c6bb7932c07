// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/remainders.h"

struct account {
	Observation *latest;
	guint64 hits; /* that wait for the window's end, since their probe's last record may wait for its files */
};

struct remainders {
	hit_reader read;
	void *data;
	GHashTable *accounts; /* by probe */
};

static void destroy_account(void *data)
{
	struct account *account = data;

	observation_free(account->latest);
	g_free(account);
}

Remainders *remainders_create(hit_reader read, void *data)
{
	Remainders *remainders = g_new(Remainders, 1);

	*remainders = (Remainders){ read, data, g_hash_table_new_full(NULL, NULL, NULL, destroy_account) };
	return remainders;
}

void remainders_destroy(Remainders *remainders)
{
	g_hash_table_unref(remainders->accounts);
	g_free(remainders);
}

void remainders_observe(Remainders *remainders, const Probe *probe, const Observation *observation,
			struct observer next)
{
	const struct kstrobe_sample *sample = observation->sample;
	gboolean is_remainder = !sample->task.name[0] && !sample->user_frames && !sample->kernel_frames;
	struct account *account = g_hash_table_lookup(remainders->accounts, probe);

	if (!account) {
		account = g_new0(struct account, 1);
		g_hash_table_insert(remainders->accounts, (void *)probe, account);
	}
	if (!is_remainder || !account->latest) {
		g_clear_pointer(&account->latest, observation_free);
		account->latest = observation_keep(observation);
	}

	if (is_remainder)
		account->hits += sample->weight;
	else
		remainders->read(remainders->data, probe, observation, sample->weight, next);
}

void remainders_settle(Remainders *remainders, struct observer next)
{
	struct account *account;
	GHashTableIter each;
	void *probe;

	for (g_hash_table_iter_init(&each, remainders->accounts);
	     g_hash_table_iter_next(&each, &probe, (void **)&account);) {
		if (account->hits)
			remainders->read(remainders->data, probe, account->latest, account->hits, next);
		account->hits = 0;
	}
}
