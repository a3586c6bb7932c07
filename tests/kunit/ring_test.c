// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "ring.c"

#define RING_BYTES KSTROBE_MIN_RING_BYTES

/* A record is its size, and then one word over and over. */
struct entry {
	u64 size;
	u64 words[];
};

/* Sums of the records' words, which a record that is repeated, dropped or torn would change. */
struct tally {
	u64 records;
	u64 sum;
};

struct writer {
	struct ring *ring;
	struct tally produced;
	struct tally lost;
	unsigned int cause;
};

struct fixture {
	struct ring *ring;
	struct irq_work wakeup;
	atomic_t wakeups;
	struct writer writer;
	struct tally read;
	u64 tail;
};

static void count(struct tally *tally, u64 word)
{
	tally->records++;
	tally->sum += word;
}

static bool begin_entry(struct writer *writer, u32 size, u64 word)
{
	struct entry *entry = ring_reserve(writer->ring, size, &writer->cause);

	count(&writer->produced, word);
	if (!entry) {
		count(&writer->lost, word);
		return false;
	}
	entry->size = size;
	memset64(entry->words, word, size / 8 - 1);
	return true;
}

static bool write_entry(struct writer *writer, u32 size, u64 word)
{
	bool kept;

	preempt_disable();
	kept = begin_entry(writer, size, word);
	if (kept)
		ring_commit(writer->ring);
	preempt_enable();
	return kept;
}

static void fill(struct fixture *fixture)
{
	for (u32 i = 0; i < RING_BYTES / 1024; i++)
		write_entry(&fixture->writer, 1024, i);
}

/* Reads as the UAPI header tells a reader to, but at most @limit records. */
static void drain(struct kunit *test, u32 limit)
{
	struct fixture *fixture = test->priv;
	struct ring *ring = fixture->ring;
	u64 head = smp_load_acquire(&ring->control->head);

	for (; fixture->tail != head && limit; limit--) {
		const struct entry *entry = (void *)ring->data + fixture->tail % RING_BYTES;

		KUNIT_ASSERT_GE(test, entry->size, 16);
		KUNIT_ASSERT_LE(test, entry->size, head - fixture->tail);
		KUNIT_ASSERT_EQ(test, memcmp(entry->words, entry->words + 1, entry->size - 16), 0);
		count(&fixture->read, entry->words[0]);
		fixture->tail += entry->size;
	}
	smp_store_release(&ring->control->tail, fixture->tail);
}

static void record_is_unseen_until_committed(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	KUNIT_ASSERT_TRUE(test, begin_entry(&fixture->writer, 24, 7));
	KUNIT_EXPECT_EQ(test, fixture->ring->control->head, 0);
	ring_commit(fixture->ring);
	KUNIT_EXPECT_EQ(test, fixture->ring->control->head, 24);
}

static void record_is_contiguous_where_it_wraps(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	KUNIT_ASSERT_TRUE(test, write_entry(&fixture->writer, RING_BYTES - 16, 1));
	drain(test, U32_MAX);
	KUNIT_ASSERT_TRUE(test, write_entry(&fixture->writer, 64, 0xfeed));
	drain(test, U32_MAX);

	KUNIT_EXPECT_EQ(test, fixture->read.sum, 1 + 0xfeed);
	KUNIT_EXPECT_EQ(test, ((u64 *)fixture->ring->data)[5], 0xfeed);
	KUNIT_EXPECT_EQ(test, ((u64 *)fixture->ring->data)[6], 1);
}

static void full_ring_refuses_until_it_is_read(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	fill(fixture);
	KUNIT_EXPECT_EQ(test, fixture->writer.lost.records, 0);
	KUNIT_EXPECT_FALSE(test, write_entry(&fixture->writer, 16, 1));
	KUNIT_EXPECT_EQ(test, fixture->writer.cause, KSTROBE_LOSS_RING_FULL);

	drain(test, 1);
	KUNIT_EXPECT_FALSE(test, write_entry(&fixture->writer, 1032, 1));
	KUNIT_EXPECT_TRUE(test, write_entry(&fixture->writer, 1024, 1));
	KUNIT_EXPECT_EQ(test, atomic64_read(&fixture->ring->bad_tails), 0);
}

static void only_the_outermost_writer_publishes(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct ring *ring = fixture->ring;

	KUNIT_ASSERT_TRUE(test, begin_entry(&fixture->writer, 16, 1));
	KUNIT_ASSERT_TRUE(test, begin_entry(&fixture->writer, 24, 2));
	KUNIT_ASSERT_TRUE(test, write_entry(&fixture->writer, 32, 4));
	ring_commit(ring);
	KUNIT_EXPECT_EQ(test, ring->control->head, 0);

	ring_commit(ring);
	drain(test, U32_MAX);
	KUNIT_EXPECT_EQ(test, fixture->tail, 72);
	KUNIT_EXPECT_EQ(test, fixture->read.sum, 7);
}

static void inner_writer_that_finds_no_room_publishes_nothing(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	KUNIT_ASSERT_TRUE(test, begin_entry(&fixture->writer, RING_BYTES - 8, 1));
	KUNIT_EXPECT_FALSE(test, write_entry(&fixture->writer, 16, 2));
	KUNIT_EXPECT_EQ(test, fixture->ring->control->head, 0);
	ring_commit(fixture->ring);
	KUNIT_EXPECT_EQ(test, fixture->ring->control->head, RING_BYTES - 8);
}

static void scribbled_tail_gives_no_room_and_can_be_mended(struct kunit *test)
{
	static const u64 scribbles[] = { 0, 1024 - 8, 2048 + 4, RING_BYTES + 1024 + 8, BIT_ULL(63), U64_MAX - 7 };
	struct fixture *fixture = test->priv;
	struct ring *ring = fixture->ring;

	fill(fixture);
	drain(test, 1);
	KUNIT_ASSERT_TRUE(test, write_entry(&fixture->writer, 1024, 1));

	for (size_t i = 0; i < ARRAY_SIZE(scribbles); i++) {
		ring->control->tail = scribbles[i];
		KUNIT_EXPECT_FALSE_MSG(test, write_entry(&fixture->writer, 16, 1), "tail %llx", scribbles[i]);
		KUNIT_EXPECT_EQ(test, fixture->writer.cause, KSTROBE_LOSS_BAD_TAIL);
		KUNIT_EXPECT_TRUE(test, ring_poll(ring, false) == EPOLLERR);
	}
	KUNIT_EXPECT_EQ(test, atomic64_read(&ring->bad_tails), ARRAY_SIZE(scribbles));

	drain(test, U32_MAX);
	KUNIT_EXPECT_EQ(test, fixture->read.records, RING_BYTES / 1024 + 1);
	KUNIT_EXPECT_TRUE(test, write_entry(&fixture->writer, 16, 1));
}

static void scribbled_head_is_never_read_back(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	write_entry(&fixture->writer, 16, 1);
	fixture->ring->control->head = U64_MAX;
	KUNIT_EXPECT_FALSE(test, ring_poll(fixture->ring, false));
	write_entry(&fixture->writer, 16, 2);
	KUNIT_EXPECT_EQ(test, fixture->ring->control->head, 32);
}

static void count_wakeup(struct irq_work *work)
{
	atomic_inc(&container_of(work, struct fixture, wakeup)->wakeups);
}

static int wakeups_after(struct fixture *fixture, u32 bytes)
{
	write_entry(&fixture->writer, bytes, 1);
	irq_work_sync(&fixture->wakeup);
	return atomic_read(&fixture->wakeups);
}

static void reader_is_woken_only_with_a_quarter_to_read(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct ring *ring = fixture->ring;

	KUNIT_EXPECT_FALSE(test, ring_poll(ring, true));
	KUNIT_EXPECT_EQ(test, wakeups_after(fixture, RING_BYTES / 8 - 16), 0);
	KUNIT_EXPECT_EQ(test, wakeups_after(fixture, 16), 0);

	KUNIT_EXPECT_EQ(test, wakeups_after(fixture, RING_BYTES / 8 - 16), 0);
	KUNIT_EXPECT_FALSE(test, ring_poll(ring, false));
	KUNIT_EXPECT_TRUE(test, ring_poll(ring, true) & EPOLLIN);

	KUNIT_EXPECT_EQ(test, wakeups_after(fixture, 16), 1);
	KUNIT_EXPECT_TRUE(test, ring_poll(ring, false) & EPOLLIN);
	KUNIT_EXPECT_EQ(test, wakeups_after(fixture, RING_BYTES / 8), 2);

	ring->control->tail = ring->control->head;
	KUNIT_EXPECT_EQ(test, wakeups_after(fixture, RING_BYTES / 8), 2);
	KUNIT_EXPECT_EQ(test, wakeups_after(fixture, RING_BYTES / 8), 3);
}

static void expect_balance(struct kunit *test, const struct writer *second)
{
	const struct fixture *fixture = test->priv;
	const struct writer *first = &fixture->writer;

	KUNIT_EXPECT_EQ(test, fixture->read.records + first->lost.records + second->lost.records,
			first->produced.records + second->produced.records);
	KUNIT_EXPECT_EQ(test, fixture->read.sum + first->lost.sum + second->lost.sum,
			first->produced.sum + second->produced.sum);
	KUNIT_EXPECT_GT(test, fixture->tail, 4 * RING_BYTES);
}

static void kept_plus_lost_is_produced(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct rnd_state random;
	unsigned int depth = 0;

	prandom_seed_state(&random, 1);
	for (int step = 0; step < 20000; step++) {
		u32 word = prandom_u32_state(&random);
		u32 choice = prandom_u32_state(&random) % 100;

		if (choice < 2)
			drain(test, word % 64);
		else if (choice < 3)
			fixture->ring->control->tail = word | 1;
		else if (choice < 55 && depth < 3)
			depth += begin_entry(&fixture->writer, 16 + word % 256 * 8, word);
		else if (depth && depth--)
			ring_commit(fixture->ring);
	}
	while (depth--)
		ring_commit(fixture->ring);

	drain(test, U32_MAX);
	expect_balance(test, &(struct writer){});
	KUNIT_EXPECT_GT(test, fixture->writer.lost.records, atomic64_read(&fixture->ring->bad_tails));
	KUNIT_EXPECT_GT(test, atomic64_read(&fixture->ring->bad_tails), 0);
}

struct interrupter {
	struct hrtimer timer;
	struct writer writer;
	u32 nested;
};

static enum hrtimer_restart interrupt_and_write(struct hrtimer *timer)
{
	struct interrupter *interrupter = container_of(timer, struct interrupter, timer);

	if (local_read(&interrupter->writer.ring->writers))
		interrupter->nested++;
	write_entry(&interrupter->writer, 40, interrupter->writer.produced.records << 32);
	hrtimer_set_expires(timer, ktime_add_us(ktime_get(), 200));
	return HRTIMER_RESTART;
}

static void real_interrupts_tear_nothing(struct kunit *test)
{
	struct interrupter *interrupter = kunit_kzalloc(test, sizeof(*interrupter), GFP_KERNEL);
	unsigned long deadline = jiffies + 20 * HZ;
	struct fixture *fixture = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, interrupter);
	interrupter->writer.ring = fixture->ring;
	hrtimer_setup(&interrupter->timer, interrupt_and_write, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);

	/* Nothing is asserted while the timer runs, since a failed assertion would leave it running. */
	while (interrupter->nested < 500 && time_before(jiffies, deadline)) {
		migrate_disable();
		hrtimer_start(&interrupter->timer, 10 * NSEC_PER_USEC, HRTIMER_MODE_REL_PINNED_HARD);
		for (u32 i = 0; i < RING_BYTES / 32; i++)
			write_entry(&fixture->writer, 32, i);
		hrtimer_cancel(&interrupter->timer);
		migrate_enable();

		KUNIT_ASSERT_EQ(test, fixture->ring->control->head, local_read(&fixture->ring->head));
		drain(test, U32_MAX);
	}

	KUNIT_EXPECT_GE(test, interrupter->nested, 500);
	KUNIT_EXPECT_EQ(test, atomic64_read(&fixture->ring->bad_tails), 0);
	expect_balance(test, &interrupter->writer);
}

static int ring_test_init(struct kunit *test)
{
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, fixture);
	test->priv = fixture;
	init_irq_work(&fixture->wakeup, count_wakeup);
	fixture->ring = ring_create(RING_BYTES, NUMA_NO_NODE, &fixture->wakeup);
	fixture->writer.ring = fixture->ring;
	return fixture->ring ? 0 : -ENOMEM;
}

static void ring_test_exit(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	if (!fixture)
		return;
	irq_work_sync(&fixture->wakeup);
	ring_destroy(fixture->ring);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(record_is_unseen_until_committed),
	KUNIT_CASE(record_is_contiguous_where_it_wraps),
	KUNIT_CASE(full_ring_refuses_until_it_is_read),
	KUNIT_CASE(only_the_outermost_writer_publishes),
	KUNIT_CASE(inner_writer_that_finds_no_room_publishes_nothing),
	KUNIT_CASE(scribbled_tail_gives_no_room_and_can_be_mended),
	KUNIT_CASE(scribbled_head_is_never_read_back),
	KUNIT_CASE(reader_is_woken_only_with_a_quarter_to_read),
	KUNIT_CASE(kept_plus_lost_is_produced),
	KUNIT_CASE(real_interrupts_tear_nothing),
	{},
};

static struct kunit_suite suite = {
	.name = "ring",
	.init = ring_test_init,
	.exit = ring_test_exit,
	.test_cases = cases,
};
kunit_test_suite(suite);
