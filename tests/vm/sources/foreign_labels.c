// SPDX-License-Identifier: GPL-2.0
/*
 * foreign_labels SCENE SECONDS: has labels as Polar Signals' ABI and OpenTelemetry's thread context lay them out, and
 * as our SDK does. The scene "wild" fills all three with nonsense. With -DPLUGIN it is a library.
 */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../../include/uapi/kstrobe_sdk.h"
#include "work.h"

struct string {
	size_t length;
	const char *bytes;
};

struct label_set {
	struct string (*labels)[2];
	size_t count, capacity;
};

struct thread_context {
	uint8_t trace_id[16], span_id[8];
	uint8_t valid, flags;
	uint16_t attribute_bytes;
	uint8_t attributes[32];
};

const uint32_t custom_labels_abi_version = 1;
__thread struct label_set *volatile custom_labels_current_set;
__thread struct thread_context *volatile otel_thread_ctx_v1;
__thread struct kstrobe_thread_labels sdk_labels = { .header.magic = KSTROBE_SDK_MAGIC };

static double seconds;

#define WORK(name)                                                              \
	static FRAME void name(double length)                                   \
	{                                                                       \
		for (double end = cpu_seconds() + length; cpu_seconds() < end;) \
			spin(ROUND / 10);                                       \
	}

WORK(warm_up)
WORK(custom)
WORK(otel)
WORK(invalid)
WORK(wild)

/* A ProcessContext message, whose one attribute lists the keys "route" and "method". */
static void publish_process_context(void)
{
	static const char payload[] = "\x12\x36\x0a\x1dthreadlocal.attribute_key_map"
				      "\x12\x15\x2a\x13\x0a\x07\x0a\x05route\x0a\x08\x0a\x06method";
	int fd = memfd_create("OTEL_CTX", 0);
	struct {
		char signature[8];
		uint32_t version, payload_bytes;
		uint64_t published_ns;
		const char *payload;
	} header = { "OTEL_CTX", 2, sizeof(payload) - 1, 1, payload };

	if (write(fd, &header, sizeof(header)) < 0 ||
	    mmap(NULL, sizeof(header), PROT_READ, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		exit(1);
}

static void plain(void)
{
	struct string labels[][2] = {
		{ { 6, "tenant" }, { 4, "acme and more" } },
		{ { 4, NULL }, { 7, "deleted" } },
		{ { 6, "tenant" }, { 6, "second" } },
	};
	struct label_set set = { labels, 3, 3 };
	struct thread_context context = { .trace_id = { 0xab, [15] = 1 },
					  .span_id = { [7] = 0xcd },
					  .valid = 1,
					  .attribute_bytes = 16,
					  .attributes = "\0\4/old\1\3GET\0\3/ok" };

	publish_process_context();
	warm_up(seconds);
	custom_labels_current_set = &set;
	custom(seconds);
	custom_labels_current_set = NULL;
	otel_thread_ctx_v1 = &context;
	otel(seconds);
	*(volatile uint8_t *)&context.valid = 0;
	invalid(seconds);
	otel_thread_ctx_v1 = NULL;
}

static uint64_t nonsense(const void *valid, const char *cliff)
{
	static unsigned int seed = 1;
	const uint64_t choices[] = { 0,
				     1,
				     -1,
				     -4096,
				     0xffffffff81000000,
				     0xffff800008000000,
				     1ULL << 47,
				     1ULL << 62,
				     40,
				     (uintptr_t)cliff,
				     (uintptr_t)cliff - 9,
				     (uintptr_t)valid,
				     (uintptr_t)valid };

	return choices[rand_r(&seed) % (sizeof(choices) / sizeof(*choices))];
}

static void run_wild(void)
{
	char *pages = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *cliff = pages + (1 << 16);
	static volatile uint64_t words[512];

	memset(pages, 1, 1 << 16);
	mprotect(cliff, 1 << 16, PROT_NONE);
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
		volatile uint64_t *own = (volatile uint64_t *)&sdk_labels;

		for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
			words[i] = nonsense((void *)words, cliff);
		for (size_t i = 1; i < sizeof(sdk_labels) / sizeof(*own); i++)
			own[i] = i % 2 ? nonsense(pages, cliff) : 0x0108020101020101;
		custom_labels_current_set = (void *)nonsense((void *)words, cliff);
		otel_thread_ctx_v1 = (void *)nonsense(pages, cliff);
		wild(0.002);
	}
}

#ifdef PLUGIN
#define main plugin_main
#endif

int main(int argc, char **argv)
{
	seconds = argument(argc, argv, 2);
	if (strcmp(argv[1], "wild"))
		plain();
	else
		run_wild();
	return 0;
}
