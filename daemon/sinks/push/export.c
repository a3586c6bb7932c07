// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/push/export.h"

#include <zstd.h>

#include "lib/batch.h"
#include "lib/error.h"
#include "lib/protobuf.h"

#define TYPE_CHARS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

/* What has become of one of the batch's label sets. */
struct division {
	guint32 owner, kept;
	gboolean is_known;
};

struct slicer {
	Export *batch;
	const char *const *owner_keys, *const *kept_keys;
	struct division *divisions; /* by label set */
};

static Profile *decode_frame(GBytes *frame, GError **error)
{
	gsize frame_size, header;
	const void *data = g_bytes_get_data(frame, &frame_size);
	guint64 size = ZSTD_getFrameContentSize(data, frame_size), length = 0;
	g_autofree guint8 *content = size <= BATCH_MAX_BYTES + VARINT_MAX_BYTES ? g_malloc(size) : NULL;

	header = content && ZSTD_decompress(content, size, data, frame_size) == size
			 ? varint_read(content, size, &length)
			 : 0;
	if (header && length == size - header)
		return batch_decode(content + header, length, error);
	error_failed(error, "it is damaged in the spool");
	return NULL;
}

/* Viewers know time on and off the CPU by these two names. They add up a type, and `lbr` may repeat `cpu`'s event. */
static char *type_of(const struct series *series)
{
	const char *prefix = g_str_equal(series->profiler, PROFILER_LBR) ? PROFILER_LBR "_" : "";

	if (g_str_equal(series->profiler, PROFILER_CPU) && g_str_equal(series->unit, UNIT_NANOSECONDS))
		return g_strdup("cpu");
	if (g_str_equal(series->profiler, PROFILER_OFFCPU))
		return g_strdup(EXPORT_TYPE_OFF_CPU);
	return g_strcanon(g_strconcat(prefix, series->event, NULL), TYPE_CHARS, '_');
}

static const char *unit_of(const struct series *series)
{
	if (g_str_equal(series->unit, UNIT_BYTES))
		return UNIT_BYTES;
	return g_str_equal(series->unit, UNIT_NANOSECONDS) ? UNIT_NANOSECONDS : UNIT_COUNT;
}

static void sort_labels(const struct slicer *slicer, guint32 label_set, GArray *owners, GArray *kept)
{
	const Profile *profile = slicer->batch->profile;
	gsize count;
	const struct label *labels = profile_label_set(profile, label_set, &count);

	for (gsize i = 0; i < count; i++) {
		const char *key = profile_string(profile, labels[i].key);
		gboolean is_owners = g_strv_contains(slicer->owner_keys, key);

		if (is_owners)
			g_array_append_val(owners, labels[i]);
		if (slicer->kept_keys ? g_strv_contains(slicer->kept_keys, key) : !is_owners)
			g_array_append_val(kept, labels[i]);
	}
}

static struct division divide(const struct slicer *slicer, guint32 label_set)
{
	Profile *profile = slicer->batch->profile;
	g_autoptr(GArray) owners = NULL;
	g_autoptr(GArray) kept = NULL;

	if (slicer->divisions[label_set].is_known)
		return slicer->divisions[label_set];

	owners = g_array_new(FALSE, FALSE, sizeof(struct label));
	kept = g_array_new(FALSE, FALSE, sizeof(struct label));
	sort_labels(slicer, profile->labels, owners, kept);
	sort_labels(slicer, label_set, owners, kept);
	slicer->divisions[label_set] =
		(struct division){ profile_add_label_set(profile, (void *)owners->data, owners->len),
				   profile_add_label_set(profile, (void *)kept->data, kept->len), TRUE };
	return slicer->divisions[label_set];
}

static struct slice *create_slice(const struct series *whole, guint32 owner)
{
	struct slice *slice = g_new(struct slice, 1);

	*slice = (struct slice){ owner, *whole };
	slice->series.event = type_of(whole);
	slice->series.unit = (char *)unit_of(whole);
	slice->series.entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	slice->series.entry_index = intern_create();
	return slice;
}

static void destroy_slice(void *data)
{
	struct slice *slice = data;

	g_free(slice->series.event);
	g_array_unref(slice->series.entries);
	intern_destroy(slice->series.entry_index);
	g_free(slice);
}

static void slice_series(const struct slicer *slicer, const struct series *whole)
{
	GPtrArray *slices = slicer->batch->slices;
	g_autoptr(Intern) owners = intern_create();
	guint first = slices->len;

	for (guint i = 0; i < whole->entries->len; i++) {
		const struct entry *entry = &g_array_index(whole->entries, struct entry, i);
		struct division division = divide(slicer, entry->label_set);
		guint at = first + intern_add(owners, &division.owner, sizeof(division.owner)) - 1;

		if (at == slices->len)
			g_ptr_array_add(slices, create_slice(whole, division.owner));
		series_add_entry(&((struct slice *)slices->pdata[at])->series,
				 (struct entry){ .stack = entry->stack,
						 .label_set = division.kept,
						 .weight = entry->weight,
						 .samples = entry->samples });
	}
}

Export *export_create(GBytes *frame, const char *const *owner_keys, const char *const *kept_keys, GError **error)
{
	Profile *profile = decode_frame(frame, error);
	g_autofree struct division *divisions = NULL;
	Export *batch;

	if (!profile)
		return NULL;
	batch = g_new(Export, 1);
	*batch = (Export){ profile, g_ptr_array_new_with_free_func(destroy_slice) };
	divisions = g_new0(struct division, intern_count(profile->label_sets) + 1);

	for (guint i = 0; i < profile->series->len; i++)
		slice_series(&(struct slicer){ batch, owner_keys, kept_keys, divisions }, profile->series->pdata[i]);
	profile->labels = 0;
	return batch;
}

void export_destroy(Export *batch)
{
	g_ptr_array_unref(batch->slices);
	profile_destroy(batch->profile);
	g_free(batch);
}
