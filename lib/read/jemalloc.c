// SPDX-License-Identifier: GPL-2.0
#include "lib/read/jemalloc.h"

#include <sys/stat.h>

#include "lib/read/jemalloc_dump.h"

struct builder {
	const JemallocDump *dump;
	Profile *profile;
	gint64 written_unix_ns;
	guint32 *binaries; /* by mapping; 0 until one is needed */
	guint32 label_set;
};

static gint64 unix_ns_of(struct timespec time)
{
	return time.tv_sec * G_GINT64_CONSTANT(1000000000) + time.tv_nsec;
}

/* A file that is made anew often gets the old one's inode. An overlay may add high bits to the number. */
static gboolean is_still_there(const struct builder *builder, const struct mapping_report *mapping)
{
	struct stat status;

	return !stat(mapping->path, &status) && (guint32)status.st_ino == (guint32)mapping->inode &&
	       unix_ns_of(status.st_ctim) <= builder->written_unix_ns;
}

static guint32 add_binary(const struct builder *builder, const struct mapping_report *mapping)
{
	Profile *profile = builder->profile;
	struct binary binary = { .path = profile_add_string(profile, *mapping->path ? mapping->path : "[anon]") };
	g_autofree char *notice = g_strdup_printf("%s is not here as it was when jemalloc wrote its profile, so its "
						  "frames have no names; report on the machine that ran it",
						  mapping->path);

	if (mapping->inode && is_still_there(builder, mapping))
		binary.file_id = profile_add_string(profile, FILE_ID_AT_PATH);
	else if (mapping->inode)
		profile_add_notice(profile, notice);
	return profile_add_binary(profile, binary);
}

static guint32 add_location(const struct builder *builder, guint64 return_address)
{
	const struct mapping_report *mapping = jemalloc_dump_find(builder->dump, return_address - 1);
	struct location location = {};

	if (mapping) {
		guint32 *binary = &builder->binaries[mapping - (struct mapping_report *)builder->dump->mappings->data];

		location.binary = *binary = *binary ?: add_binary(builder, mapping);
		location.offset = return_address - 1 - (mapping->inode ? mapping->start - mapping->offset : 0);
	}
	return profile_add_location(builder->profile, location);
}

static struct series *add_series(const struct builder *builder, const char *event, const char *unit)
{
	struct series *series = profile_add_series(builder->profile, PROFILER_HEAP, event, unit, SOURCE_JEMALLOC);

	series->period = builder->dump->period;
	return series;
}

static void add_tally(const struct builder *builder, const char *bytes, const char *objects, guint32 stack,
		      struct heap_tally tally)
{
	struct entry entry = { stack, builder->label_set, tally.bytes, tally.samples, 0, 0 };

	series_add_entry(add_series(builder, bytes, UNIT_BYTES), entry);
	entry.weight = tally.objects;
	series_add_entry(add_series(builder, objects, UNIT_COUNT), entry);
}

static void add_stack(const struct builder *builder, const struct jemalloc_stack *from)
{
	Profile *profile = builder->profile;
	guint32 stack = 0;

	if (from->own + from->count == JEMALLOC_MOST_FRAMES) {
		struct location marker = { .line = profile_add_named_line(profile, FRAME_TRUNCATED),
					   .kind = FRAME_MARKER };

		stack = profile_add_stack(profile, 0, profile_add_location(profile, marker));
	}
	for (guint i = from->count; i-- > 0;)
		stack = profile_add_stack(
			profile, stack,
			add_location(builder, g_array_index(builder->dump->addresses, guint64, from->first + i)));
	if (from->in_use.samples)
		add_tally(builder, EVENT_INUSE_BYTES, EVENT_INUSE_OBJECTS, stack, from->in_use);
	if (from->allocated.samples)
		add_tally(builder, EVENT_ALLOC_BYTES, EVENT_ALLOC_OBJECTS, stack, from->allocated);
}

/* The dumps of one process are one run, in the order of their names, which copying keeps. */
static guint32 add_labels(Profile *profile, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	guint64 pid = 0, sequence = 0;
	g_autofree char *process = jemalloc_dump_parse_name(name, &pid, &sequence);
	const struct label labels[] = {
		{ profile_add_string(profile, LABEL_RUN), profile_add_string(profile, process ?: name), 0 },
		{ profile_add_string(profile, LABEL_THREAD), profile_add_string(profile, "all"), 0 },
		{ profile_add_string(profile, LABEL_SNAPSHOT), LABEL_IS_NUMBER, (gint64)sequence + 1 },
		{ profile_add_string(profile, LABEL_PID), LABEL_IS_NUMBER, (gint64)pid },
	};

	return profile_add_label_set(profile, labels, G_N_ELEMENTS(labels) - !process);
}

Profile *read_jemalloc(Input *input, GError **error)
{
	g_autoptr(JemallocDump) dump = jemalloc_dump_read(input, error);
	g_autofree guint32 *binaries = dump ? g_new0(guint32, dump->mappings->len) : NULL;
	struct builder builder = { .dump = dump, .binaries = binaries, .written_unix_ns = G_MAXINT64 };
	struct stat status;

	if (!dump)
		return NULL;
	builder.profile = profile_create();
	builder.label_set = add_labels(builder.profile, input_name(input));
	if (!stat(input_name(input), &status) && S_ISREG(status.st_mode))
		builder.profile->start_unix_ns = builder.written_unix_ns = unix_ns_of(status.st_mtim);

	add_series(&builder, EVENT_INUSE_BYTES, UNIT_BYTES);
	add_series(&builder, EVENT_INUSE_OBJECTS, UNIT_COUNT);
	for (guint i = 0; i < dump->stacks->len; i++)
		add_stack(&builder, &g_array_index(dump->stacks, struct jemalloc_stack, i));
	/* An empty heap must replace an earlier snapshot too. */
	if (!add_series(&builder, EVENT_INUSE_BYTES, UNIT_BYTES)->entries->len)
		add_tally(&builder, EVENT_INUSE_BYTES, EVENT_INUSE_OBJECTS, 0, (struct heap_tally){});
	return builder.profile;
}
