// SPDX-License-Identifier: GPL-2.0
/* Prints the nanoseconds that each of the SDK's calls takes, with the passing of its arguments and without the loop. */
#include <stdio.h>
#include <time.h>

#include "tools/sdk/sdk.h"

#define ROUNDS 200000

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#define TIME(statement)                                     \
	({                                                  \
		double start_ns = now_ns();                 \
		for (long round = ROUNDS; round; round--) { \
			statement;                          \
			__asm__ volatile("" : "+r"(round)); \
		}                                           \
		(now_ns() - start_ns) / ROUNDS;             \
	})

int main(void)
{
	static const char text[] = "/api/v2/organizations/12345/projects/67890/deployments/latest/";
	int key = kstrobe_key("endpoint");
	double loop_ns = TIME((void)0);

	printf("number %.1f\n", TIME(kstrobe_set_number(key, round)) - loop_ns);
	for (size_t length = 0; length < sizeof(text); length++)
		printf("%zu %.1f\n", length, TIME(kstrobe_set_text(key, text, length)) - loop_ns);
	printf("cut %.1f\n", TIME(kstrobe_set_text(key, text, sizeof(text))) - loop_ns);
	printf("by-name %.1f\n", TIME(kstrobe_label("endpoint", "/api/v2/orga")) - loop_ns);
	printf("span %.1f\n", TIME((kstrobe_span_begin("/api/v2/orga", round), kstrobe_span_end())) - loop_ns);
	return 0;
}
