// SPDX-License-Identifier: GPL-2.0
/* Pyroscope's /ingest takes one pprof of one service at a time, and makes a series of each set of labels in it. */
#include "daemon/capture/clock.h"
#include "daemon/sinks/push/export.h"
#include "daemon/sinks/push/protocol.h"
#include "lib/format/format.h"

/* By default, Pyroscope refuses a profile of over 16,000 samples or 4 MiB, and a label of over 2,048 bytes. */
#define MAX_SAMPLES    4000
#define MAX_TEXT_CHARS 500

#define KEY_CHARS     G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define SERVICE_CHARS KEY_CHARS "-./"

static const char *const owner_keys[] = { LABEL_SERVICE, NULL };
static const char *const default_keys[] = { LABEL_HOST, LABEL_CONTAINER, LABEL_POD, LABEL_STATE, "reason", NULL };

static char *cut(const char *text)
{
	return g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), MAX_TEXT_CHARS));
}

/* It drops labels that are numbers. */
static guint32 fit_labels(Profile *profile, guint32 label_set)
{
	gsize count;
	const struct label *labels = profile_label_set(profile, label_set, &count);
	g_autofree struct label *fitted = g_new0(struct label, count);

	for (gsize i = 0; i < count; i++) {
		g_autofree char *key = g_strcanon(cut(profile_string(profile, labels[i].key)), KEY_CHARS, '_');
		g_autofree char *text = labels[i].text == LABEL_IS_NUMBER
						? g_strdup_printf("%" G_GINT64_FORMAT, labels[i].number)
						: cut(profile_string(profile, labels[i].text));

		fitted[i].key = profile_add_string(profile, key);
		fitted[i].text = profile_add_string(profile, text);
	}
	return profile_add_label_set(profile, fitted, count);
}

/* Of the entries from @first on. */
static GBytes *write_pprof(Profile *profile, const struct series *whole, guint first)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	g_autoptr(GPtrArray) all_series = g_ptr_array_new();
	struct series part = *whole;
	char *data;
	gsize size;
	FILE *out = open_memstream(&data, &size);

	for (guint i = first; i < whole->entries->len && entries->len < MAX_SAMPLES; i++) {
		struct entry entry = g_array_index(whole->entries, struct entry, i);

		entry.label_set = fit_labels(profile, entry.label_set);
		g_array_append_val(entries, entry);
	}
	part.entries = entries;
	g_ptr_array_add(all_series, &part);

	format_pprof(&(struct report){ .profile = profile, .series = all_series }, out, NULL);
	fclose(out);
	return g_bytes_new_with_free_func(data, size, free, data);
}

/* Profiles with the same labels and the same millisecond would pass for replicas of one. */
static gint64 next_delay_ns(GHashTable *counts, const char *service, const char *type)
{
	char *key = g_strconcat(service, " ", type, NULL);
	guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key));

	g_hash_table_insert(counts, key, GUINT_TO_POINTER(earlier + 1));
	return earlier * (gint64)NS_PER_MS;
}

static void add_parcels(Profile *profile, const struct slice *slice, GHashTable *counts, GPtrArray *parcels)
{
	const char *label = profile_label_text(profile, slice->owner, LABEL_SERVICE);
	g_autofree char *service = g_strcanon(cut(*label ? label : SERVICE_UNKNOWN), SERVICE_CHARS, '_');
	gint64 start_ns = profile->start_unix_ns, end_ns = start_ns + (gint64)profile->duration_ns;
	g_autoptr(GString) path = g_string_new(NULL);

	g_string_printf(path, "/ingest?format=pprof&spyName=kstrobe&from=%" G_GINT64_FORMAT "&until=%" G_GINT64_FORMAT,
			start_ns / (gint64)NS_PER_SECOND, (end_ns - 1) / (gint64)NS_PER_SECOND + 1);
	http_add_parameter(path, "name", service);

	for (guint first = 0; first < slice->series.entries->len; first += MAX_SAMPLES) {
		profile->start_unix_ns = start_ns + next_delay_ns(counts, service, slice->series.event);
		protocol_add_parcel(parcels, path->str, write_pprof(profile, &slice->series, first));
	}
	profile->start_unix_ns = start_ns;
}

static gboolean pack(const Destination *destination, GBytes *const *frames, guint count G_GNUC_UNUSED,
		     GPtrArray *parcels, GError **error)
{
	const char *const *keys = destination->labels ? (const char *const *)destination->labels : default_keys;
	g_autoptr(Export) batch = export_create(frames[0], owner_keys, keys, error);
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; batch && i < batch->slices->len; i++)
		add_parcels(batch->profile, batch->slices->pdata[i], counts, parcels);
	return batch != NULL;
}

const struct protocol protocol_pyroscope = {
	.name = "pyroscope",
	.headers = (const char *const[]){ "Content-Type: application/octet-stream", NULL },
	.max_batches = 1,
	.refusals = { 400, 413, 422 },
	.pack = pack,
};
