// SPDX-License-Identifier: GPL-2.0
/*
 * perf's rings of samples and of the side band, with the kernel played by this file. The input chooses the records,
 * their content and their place in the ring. Their lengths are right, since the daemon trusts the kernel for those.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/capture/feed.h"
#include "daemon/capture/perf_rings.h"
#include "daemon/capture/side_band.h"
#include "lib/cursor.h"
#include "lib/view.h"
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/profiles.h"
#include "tests/fuzz/shared/window.h"

struct ring {
	struct perf_event_attr attributes;
	struct perf_event_mmap_page *control;
	guint64 *words;
	gsize word_count;
};

static struct ring side_band, samples;
static Capture capture;
static guint64 written_samples, written_kernel_frames;

long __wrap_syscall(long number, const struct perf_event_attr *attributes, int target, int cpu);

/* The first CPU is the only one that is online. A ring's reader asks to be woken when it is a quarter full. */
long __wrap_syscall(long number, const struct perf_event_attr *attributes, int target G_GNUC_UNUSED, int cpu)
{
	struct ring *ring = attributes->mmap2 ? &side_band : &samples;
	gsize bytes = 4 * attributes->wakeup_watermark;
	int fd;

	g_assert_cmpint(number, ==, SYS_perf_event_open);
	errno = ENODEV;
	if (cpu)
		return -1;

	fd = memfd_create("ring", 0);
	g_assert_no_errno(ftruncate(fd, getpagesize() + bytes));
	ring->attributes = *attributes;
	ring->control = mmap(NULL, getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ring->words = (guint64 *)((guint8 *)ring->control + getpagesize());
	ring->word_count = bytes / sizeof(guint64);
	return fd;
}

static void start_capture(void)
{
	static const struct event timer = { "timer", UNIT_NANOSECONDS, PROFILER_CPU,
					    .source = { .type = KSTROBE_SOURCE_TIMER, .frequency_hz = 99 } };
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	const struct capture_options options = { .pids = pids, .copy_stacks = TRUE, .ring_bytes = 64 << 10 };

	capture = (Capture){ .options = &options,
			     .events = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(timer)), timer),
			     .backend = &perf_backend,
			     .processes = fuzz_processes(),
			     .feeds = g_ptr_array_new(),
			     .epoll_fd = -1 };
	capture.side_band = side_band_open(&capture);
	g_assert_true(perf_backend.start(&capture, NULL));
	capture.options = NULL;
}

static void put(GArray *words, guint64 word)
{
	g_array_append_val(words, word);
}

/* Small ones may be in a mapping, and negative ones may look like perf's marks. */
static void put_addresses(GArray *words, struct cursor *input, guint count, guint64 mask)
{
	while (count--)
		put(words, cursor_signed(input, 2) & mask);
}

static void put_task(GArray *words, struct cursor *input)
{
	guint64 choice = cursor_unsigned(input, 1);

	put(words, fuzz_pid(choice) | (guint64)fuzz_pid(choice >> 2) << 32);
}

static void put_text(GArray *words, const char *prefix, struct cursor *input)
{
	struct cursor rest = cursor_take(input, cursor_unsigned(input, 1) % 16);
	char text[32] = "";

	for (char *end = g_stpcpy(text, prefix); cursor_has_more(&rest); end++)
		*end = (char)cursor_unsigned(&rest, 1);
	g_array_append_vals(words, text, strlen(text) / sizeof(guint64) + 1);
}

static void put_sample(GArray *words, struct cursor *input)
{
	guint kernel_frames = cursor_unsigned(input, 1) % 4, user_frames = cursor_unsigned(input, 1) % 24;
	guint abi = cursor_unsigned(input, 1) % 3, stack_words = abi ? cursor_unsigned(input, 1) % 32 : 0;

	put_task(words, input);
	put(words, 1);
	put(words, cursor_unsigned(input, 2));

	put(words, !!kernel_frames + kernel_frames + !!user_frames + user_frames);
	if (kernel_frames)
		put(words, PERF_CONTEXT_KERNEL);
	put_addresses(words, input, kernel_frames, G_MAXINT64);
	if (user_frames)
		put(words, PERF_CONTEXT_USER);
	put_addresses(words, input, user_frames, G_MAXUINT64);

	put(words, abi);
	put_addresses(words, input, abi ? __builtin_popcountll(samples.attributes.sample_regs_user) : 0, G_MAXUINT64);
	put(words, stack_words * sizeof(guint64));
	put_addresses(words, input, stack_words, G_MAXUINT64);
	if (stack_words)
		put(words, cursor_unsigned(input, 1) % (stack_words * sizeof(guint64) + 1));
	if (samples.attributes.sample_type & PERF_SAMPLE_CGROUP)
		put(words, 0);

	written_samples++;
	written_kernel_frames += kernel_frames;
}

static void put_other(GArray *words, guint32 type, struct cursor *input)
{
	if (type == PERF_RECORD_MMAP2) {
		put_task(words, input);
		put_addresses(words, input, 3, G_MAXUINT64);
		g_array_set_size(words, words->len + 4);
		put_text(words, FUZZ_MAPPING_PATH, input);
	} else if (type == PERF_RECORD_COMM) {
		put_task(words, input);
		put_text(words, "", input);
	} else {
		put_task(words, input);
		put_task(words, input);
	}
	put_task(words, input);
	put(words, 1);
}

static void deliver(struct ring *ring, const GArray *words)
{
	gsize first = ring->control->data_head / sizeof(guint64);

	for (guint i = 0; i < words->len; i++)
		ring->words[(first + i) % ring->word_count] = g_array_index(words, guint64, i);
	ring->control->data_head += words->len * sizeof(guint64);

	feeds_drain(capture.feeds, FEED_EMPTY - 1);
	g_assert_cmpuint(ring->control->data_tail, ==, ring->control->data_head);
}

static void write_record(struct cursor *input)
{
	static const guint32 types[] = { PERF_RECORD_SAMPLE, PERF_RECORD_MMAP2, PERF_RECORD_COMM,    PERF_RECORD_FORK,
					 PERF_RECORD_EXIT,   PERF_RECORD_LOST,	PERF_RECORD_THROTTLE };
	guint choice = cursor_unsigned(input, 1);
	struct perf_event_header header = { types[choice % G_N_ELEMENTS(types)],
					    choice & 0x80 ? PERF_RECORD_MISC_COMM_EXEC : 0, 0 };
	g_autoptr(GArray) words = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(guint64)), 1);

	if (header.type == PERF_RECORD_SAMPLE)
		put_sample(words, input);
	else
		put_other(words, header.type, input);
	header.size = words->len * sizeof(guint64);
	memcpy(words->data, &header, sizeof(header));

	if (header.type != PERF_RECORD_MMAP2)
		deliver(&samples, words);
	if (header.type != PERF_RECORD_SAMPLE)
		deliver(&side_band, words);
}

static void count_kernel_frames(void *data, const struct kstrobe_sample *sample, guint cpu)
{
	const struct capture_handlers *intake = data;

	g_assert_cmpuint(sample->kernel_frames, ==, written_kernel_frames);
	written_kernel_frames = 0;
	intake->sample(intake->data, sample, cpu);
}

static void move_near_end(struct ring *ring, guint words_left)
{
	ring->control->data_head = ring->control->data_tail = (ring->word_count - words_left) * sizeof(guint64);
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	struct cursor input = { bytes, bytes + size, FALSE };
	g_autoptr(Profile) profile = NULL;
	struct capture_handlers intake;

	if (!capture.feeds)
		start_capture();
	intake = fuzz_window_begin(capture.events, cursor_unsigned(&input, 1) % FUZZ_REQUESTS);
	capture.handlers = (struct capture_handlers){ .sample = count_kernel_frames, .data = &intake };
	move_near_end(&samples, cursor_unsigned(&input, 1));
	move_near_end(&side_band, cursor_unsigned(&input, 1));

	written_samples = 0;
	while (cursor_has_more(&input))
		write_record(&input);
	capture.handlers = (struct capture_handlers){};

	profile = fuzz_window_end();
	g_assert_cmpuint(fuzz_total(profile).samples, ==, written_samples);
	fuzz_check_profile(profile, size);
}
