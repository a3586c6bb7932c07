/* SPDX-License-Identifier: GPL-2.0 */
/* What the device_*probes.c programs share. Each case has one client, and probes its own process. */
#pragma once

#include <link.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "device_client.h"

#define FUNCTION __attribute__((noipa))

#ifdef __x86_64__
#define ARG0 5
#define ARG1 4
#else
#define ARG0 0
#define ARG1 1
#endif
#define RESULT 0

#define NUMBER(from, ...)                                            \
	{                                                            \
		.base = KSTROBE_BASE_##from, .bytes = 8, __VA_ARGS__ \
	}
#define STRING(from, limit, ...)                                                                         \
	{                                                                                                \
		.base = KSTROBE_BASE_##from, .type = KSTROBE_VALUE_STRING, .bytes = (limit), __VA_ARGS__ \
	}
#define PROBES(...) ARGUMENT(source, .type = KSTROBE_SOURCE_PROBE, .period = 1, __VA_ARGS__)
#define CASE(name)  cmocka_unit_test_setup_teardown(name, open_probes, close_probes)

#define TRACEFS "/sys/kernel/tracing"

#define MAX_SEEN 2048

/* A record, as it was read. */
struct seen {
	struct kstrobe_sample sample;
	uint32_t probe, bytes;
	uint64_t kernel[4], user[8];
	bool has_trampoline; /* in its copy of the stack */
	union {
		uint64_t numbers[40];
		char text[320];
	};
};

static struct client client;
static struct seen seen[MAX_SEEN];
static size_t seen_count;
static uint64_t trampoline;

static inline int find_offset(struct dl_phdr_info *info, size_t, void *data)
{
	uint64_t *place = data, address = *place - info->dlpi_addr;

	for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
		if (part->p_type == PT_LOAD && address - part->p_vaddr < part->p_filesz)
			*place = address - part->p_vaddr + part->p_offset;
	return 1;
}

static inline uint64_t offset_of(const volatile void *address)
{
	uint64_t place = (uintptr_t)address;

	dl_iterate_phdr(find_offset, &place);
	return place;
}

/* The number that follows @after in a line of a tracepoint's format that has @key. */
static inline uint32_t from_format(const char *name, const char *key, const char *after)
{
	char line[256];
	uint32_t number = 0;
	FILE *format;

	snprintf(line, sizeof(line), TRACEFS "/events/%s/format", name);
	format = fopen(line, "re");
	assert_non_null(format);
	while (!number && fgets(line, sizeof(line), format))
		if (strstr(line, key) && strstr(line, after))
			number = strtoul(strstr(line, after) + strlen(after), NULL, 10);
	fclose(format);
	assert_int_not_equal(number, 0);
	return number;
}

static inline uint32_t id_of(const char *name)
{
	return from_format(name, "ID:", "ID:");
}

static inline uint16_t field_of(const char *name, const char *field)
{
	return from_format(name, field, "offset:");
}

static inline void open_with_source(const struct kstrobe_source *source)
{
	seen_count = 0;
	client_open(&client);
	assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_SOURCE, source));
}

static inline int open_probes(void **)
{
	open_with_source(PROBES());
	return 0;
}

static inline int close_probes(void **)
{
	client_close(&client);
	return 0;
}

static inline int try_probe(const struct kstrobe_probe *probe)
{
	return ioctl(client.fd, KSTROBE_IOC_ADD_PROBE, probe);
}

static inline void add(const struct kstrobe_probe *probe)
{
	assert_done(try_probe(probe));
}

static inline void start(void)
{
	client_start(&client, NULL);
}

static inline void note_section(struct seen *to, const struct kstrobe_section *section)
{
	const struct kstrobe_probe_hit *hit = (const void *)section;

	if (section->type == KSTROBE_SECTION_STACK && trampoline)
		to->has_trampoline = memmem(section, section->size, &trampoline, sizeof(trampoline));
	if (section->type != KSTROBE_SECTION_PROBE)
		return;
	to->probe = hit->probe;
	to->bytes = section->size - sizeof(*hit);
	memcpy(to->text, hit + 1, to->bytes < sizeof(to->text) ? to->bytes : sizeof(to->text));
}

static inline void note(const struct kstrobe_sample *sample)
{
	const uint64_t *user = user_frames_of(sample);
	const char *next = (const char *)(user + sample->user_frames);
	struct seen *to = &seen[seen_count];

	if (seen_count == MAX_SEEN)
		return;
	seen_count++;
	*to = (struct seen){ .sample = *sample };
	memcpy(to->kernel, sample + 1, sizeof(uint64_t) * (sample->kernel_frames < 4 ? sample->kernel_frames : 4));
	memcpy(to->user, user, sizeof(uint64_t) * (sample->user_frames < 8 ? sample->user_frames : 8));
	for (; next < (const char *)sample + sample->record.size; next += ((const struct kstrobe_section *)next)->size)
		note_section(to, (const void *)next);
}

static inline void collect(void)
{
	int again;

	do {
		again = ioctl(client.fd, KSTROBE_IOC_FLUSH, ARGUMENT(flush));
		assert_done(again);
		client_drain(&client, note);
	} while (again);
}

static inline struct kstrobe_probe_stats stats_of(uint32_t probe)
{
	struct kstrobe_probe_stats stats = *ARGUMENT(probe_stats, .probe = probe);

	assert_done(ioctl(client.fd, KSTROBE_IOC_PROBE_STATS, &stats));
	return stats;
}

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline void write_to(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	assert_done(write(fd, text, strlen(text)));
	close(fd);
}

static inline void move_to_cpu(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	assert_done(sched_setaffinity(0, sizeof(one), &one));
}

/* How often the cases that count repeat their event. */
static inline long many(void)
{
	const char *hits = getenv("HITS");

	return hits ? strtol(hits, NULL, 10) : 3000;
}
