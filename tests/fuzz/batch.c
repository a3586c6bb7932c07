// SPDX-License-Identifier: GPL-2.0
/* A batch's message, as a file, the stream or the collector brings it. */
#include "lib/view.h"
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/messages.h"
#include "tests/fuzz/shared/profiles.h"
#include "tools/collector/ingest/digest.h"

size_t LLVMFuzzerCustomMutator(guint8 *bytes, size_t size, size_t room, guint seed)
{
	return fuzz_mutate_message(&kstrobe__v1__batch__descriptor, bytes, size, room, seed);
}

static struct amount total_with_losses(const Profile *profile)
{
	struct amount total = fuzz_total(profile);

	for (guint i = 0; i < profile->series->len; i++) {
		const struct series *series = profile->series->pdata[i];

		amount_add(&total, (struct amount){ .samples = series->throttled });
		for (guint j = 0; j < series->losses->len; j++) {
			const struct loss *loss = &g_array_index(series->losses, struct loss, j);

			amount_add(&total, (struct amount){ loss->weight, loss->samples });
		}
	}
	return total;
}

/* The collector reads the message as it lies, and must find the sums that a profile of it has. */
static void check_digest(const BatchMessage *message, const Profile *profile)
{
	Writer *writer = writer_create(NULL);
	gsize word_bytes = 0;
	struct store_batch *batch = digest_batch(message, writer, &word_bytes, NULL);
	struct amount total = {};

	g_assert_nonnull(batch);
	for (guint i = 0; i < batch->rows->len; i++)
		amount_add(&total, g_array_index(batch->rows, struct store_row, i).total);
	g_assert_cmpuint(total.weight, ==, total_with_losses(profile).weight);
	g_assert_cmpuint(total.samples, ==, total_with_losses(profile).samples);
	store_batch_destroy(batch);
	writer_destroy(writer);
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GError) error = NULL;
	const BatchMessage *message = batch_unpack(pool, bytes, size, &error);
	g_autoptr(Profile) profile = NULL;

	if (!fuzz_outcome(message != NULL, error))
		return;
	profile = batch_to_profile(message);
	check_digest(message, profile);
	fuzz_check_profile(profile, size);
}
