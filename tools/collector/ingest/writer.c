// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/ingest/writer.h"

#include "tools/collector/id_map.h"

#define MAX_KNOWN_WORDS (4U << 20)
/* Once senders have begun to meet, an insert waits for more of them: until a pause brings none, or up to a limit. */
#define PAUSE_US       50000
#define MAX_PAUSES     10
#define ENOUGH_SENDERS 256

/* The batches of one insert. Each thread that has added some holds a reference. */
struct group {
	GPtrArray *batches;
	guint senders;
	gboolean is_done;
	GError *error;
};

struct writer {
	Store *store;

	GMutex lock; /* guards the next three, and all groups */
	struct group *open;
	gboolean is_inserting, is_crowded;
	GCond has_finished;

	GRWLock known_lock;
	IdMap known;
};

Writer *writer_create(Store *store)
{
	Writer *writer = g_new0(Writer, 1);

	writer->store = store;
	g_mutex_init(&writer->lock);
	g_cond_init(&writer->has_finished);
	g_rw_lock_init(&writer->known_lock);
	return writer;
}

void writer_destroy(Writer *writer)
{
	id_map_deinit(&writer->known);
	g_rw_lock_clear(&writer->known_lock);
	g_cond_clear(&writer->has_finished);
	g_mutex_clear(&writer->lock);
	g_free(writer);
}

void writer_begin_asking(Writer *writer)
{
	g_rw_lock_reader_lock(&writer->known_lock);
}

gboolean writer_has_word(const Writer *writer, guint64 id, gint64 week)
{
	return id_map_get(&writer->known, id + week) != 0;
}

void writer_expect_word(const Writer *writer, guint64 id, gint64 week)
{
	id_map_prefetch(&writer->known, id + week);
}

void writer_end_asking(Writer *writer)
{
	g_rw_lock_reader_unlock(&writer->known_lock);
}

static void learn_words(Writer *writer, const struct store_batch *batch)
{
	g_autoptr(GRWLockWriterLocker) locker =
		batch->words->len ? g_rw_lock_writer_locker_new(&writer->known_lock) : NULL;

	if (locker && writer->known.count > MAX_KNOWN_WORDS)
		id_map_deinit(&writer->known);
	for (guint i = 0; i < batch->words->len; i++) {
		const struct store_word *word = &g_array_index(batch->words, struct store_word, i);

		id_map_set(&writer->known, word->id + word->week, TRUE);
	}
}

/* With the lock held, which it gives up meanwhile. */
static void insert_open_group(Writer *writer)
{
	struct group *group = writer->open;
	const struct store_batch *const *batches;

	writer->is_inserting = TRUE;
	for (guint pauses = 0, senders = 0;
	     writer->is_crowded && pauses < MAX_PAUSES && senders < group->senders && group->senders < ENOUGH_SENDERS;
	     pauses++) {
		senders = group->senders;
		g_mutex_unlock(&writer->lock);
		g_usleep(PAUSE_US);
		g_mutex_lock(&writer->lock);
	}
	writer->open = NULL;
	writer->is_crowded = group->senders > 1;
	g_mutex_unlock(&writer->lock);

	batches = (const struct store_batch *const *)group->batches->pdata;
	if (writer->store->insert(writer->store, batches, group->batches->len, &group->error))
		for (guint i = 0; i < group->batches->len; i++)
			learn_words(writer, batches[i]);

	g_mutex_lock(&writer->lock);
	writer->is_inserting = FALSE;
	group->is_done = TRUE;
	g_cond_broadcast(&writer->has_finished);
}

static void clear_group(void *data)
{
	struct group *group = data;

	g_ptr_array_unref(group->batches);
	g_clear_error(&group->error);
}

gboolean writer_write(Writer *writer, const GPtrArray *batches, GError **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);
	struct group *group = writer->open ? g_rc_box_acquire(writer->open) : g_rc_box_new0(struct group);
	gboolean is_stored;

	writer->open = group;
	group->senders++;
	group->batches = group->batches ?: g_ptr_array_new();
	g_ptr_array_extend(group->batches, (GPtrArray *)batches, NULL, NULL);
	while (!group->is_done && writer->is_inserting)
		g_cond_wait(&writer->has_finished, &writer->lock);
	if (!group->is_done)
		insert_open_group(writer);

	is_stored = !group->error;
	if (!is_stored)
		g_propagate_error(error, g_error_copy(group->error));
	g_rc_box_release_full(group, clear_group);
	return is_stored;
}
