// SPDX-License-Identifier: GPL-2.0
#include "lib/coverage.h"

#include <string.h>

#include "lib/sum.h"

struct stretch {
	guint32 host;
	guint64 start_unix_ns, end_unix_ns;
};

struct coverage {
	Intern *hosts;
	GArray *stretches;
	guint64 unplaced_ns;
};

Coverage *coverage_create(void)
{
	Coverage *coverage = g_new(Coverage, 1);

	*coverage = (Coverage){ intern_create(), g_array_new(FALSE, FALSE, sizeof(struct stretch)), 0 };
	return coverage;
}

void coverage_destroy(Coverage *coverage)
{
	intern_destroy(coverage->hosts);
	g_array_unref(coverage->stretches);
	g_free(coverage);
}

void coverage_add(Coverage *coverage, const Profile *profile)
{
	const char *host = profile_label_text(profile, 0, LABEL_HOST);
	struct stretch stretch = { .start_unix_ns = profile->start_unix_ns };

	if (!*host || profile->start_unix_ns <= 0) {
		sum_add(&coverage->unplaced_ns, profile->duration_ns);
		return;
	}
	stretch.host = intern_add(coverage->hosts, host, strlen(host));
	stretch.end_unix_ns = stretch.start_unix_ns + MIN(profile->duration_ns, SUM_MAX);
	g_array_append_val(coverage->stretches, stretch);
}

static int by_host_and_start(const void *a, const void *b)
{
	const struct stretch *left = a, *right = b;

	if (left->host != right->host)
		return left->host < right->host ? -1 : 1;
	return (left->start_unix_ns > right->start_unix_ns) - (left->start_unix_ns < right->start_unix_ns);
}

guint64 coverage_duration_ns(Coverage *coverage)
{
	guint64 duration_ns = coverage->unplaced_ns;
	struct stretch last = {};

	g_array_sort(coverage->stretches, by_host_and_start);
	for (guint i = 0; i < coverage->stretches->len; i++) {
		struct stretch stretch = g_array_index(coverage->stretches, struct stretch, i);

		if (stretch.host == last.host)
			stretch.start_unix_ns = MAX(stretch.start_unix_ns, last.end_unix_ns);
		if (stretch.start_unix_ns >= stretch.end_unix_ns)
			continue;
		sum_add(&duration_ns, stretch.end_unix_ns - stretch.start_unix_ns);
		last = stretch;
	}
	return duration_ns;
}
