// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/alerts/deployed.h"

#include "lib/sum.h"
#include "tools/collector/query/gather.h"

#define MAX_BUILDS   16
#define MAX_ID_BYTES 128

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* The innermost binary of that name in the stack, or 0. */
static guint32 find_binary(const Profile *sum, guint32 stack, const char *name)
{
	for (; stack && *name; stack = profile_stack(sum, stack)->caller) {
		guint32 binary = profile_location(sum, profile_stack(sum, stack)->location)->binary;

		if (g_str_equal(last_part(profile_string(sum, profile_binary(sum, binary)->path)), name))
			return binary;
	}
	return 0;
}

static void add_entry(const struct rule *rule, const Profile *sum, const struct entry *entry, GHashTable *by_build,
		      GPtrArray *builds)
{
	const char *name = last_part(rule->binary ?: profile_label_text(sum, entry->label_set, LABEL_EXECUTABLE));
	const struct binary *binary = profile_binary(sum, find_binary(sum, entry->stack, name));
	const char *id = profile_string(sum, binary->build_id ?: binary->file_id);
	struct deployed *deployed = g_hash_table_lookup(by_build, id);

	if (!*id || strlen(id) > MAX_ID_BYTES)
		return;
	if (!deployed) {
		deployed = g_new(struct deployed, 1);
		*deployed = (struct deployed){ g_strdup(name), g_strdup(id), 0 };
		g_hash_table_insert(by_build, deployed->build, deployed);
		g_ptr_array_add(builds, deployed);
	}
	sum_add(&deployed->samples, entry->samples);
}

static void deployed_destroy(void *data)
{
	struct deployed *deployed = data;

	g_free(deployed->binary);
	g_free(deployed->build);
	g_free(deployed);
}

static int compare_samples(const void *a, const void *b)
{
	guint64 first = (*(struct deployed *const *)a)->samples, second = (*(struct deployed *const *)b)->samples;

	return (first < second) - (first > second);
}

static GPtrArray *list_builds(const struct rule *rule, const Profile *sum)
{
	g_autoptr(GHashTable) by_build = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *builds = g_ptr_array_new_with_free_func(deployed_destroy);

	for (guint i = 0; i < sum->series->len; i++) {
		const GArray *entries = ((struct series *)sum->series->pdata[i])->entries;

		for (guint j = 0; j < entries->len; j++)
			add_entry(rule, sum, &g_array_index(entries, struct entry, j), by_build, builds);
	}
	g_ptr_array_sort(builds, compare_samples);
	g_ptr_array_set_size(builds, MIN(builds->len, MAX_BUILDS));
	return builds;
}

GPtrArray *deployed_list(Collector *collector, const struct rule *rule, gint64 since_ms, GError **error)
{
	g_autofree char *of_service = rule_condition(LABEL_SERVICE, rule->service);
	g_autoptr(MessagePool) pool = message_pool_create();
	Wish wish = KSTROBE__V1__WISH__INIT;
	g_autoptr(Profile) sum = NULL;

	wish.since_unix_ms = since_ms;
	wish.until_unix_ms = G_MAXINT64;
	wish.where = of_service;
	wish_add_key(pool, &wish, LABEL_SERVICE);
	wish_add_key(pool, &wish, LABEL_EXECUTABLE);
	sum = gather(collector, &wish, error);
	return sum ? list_builds(rule, sum) : NULL;
}
