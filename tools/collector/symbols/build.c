// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/build.h"

#include "daemon/symbolize/index_format.h"
#include "daemon/symbolize/remote_protocol.h"

static const char *const sources[] = { "upload", "debuginfod", "host", NULL };
static const char *const grades[] = { "nothing", "shared DWARF", "symbols", "some lines", "all", NULL };

char *build_key(const struct identity *identity)
{
	return *identity->build_id ? g_strdup(identity->build_id) : g_strconcat("x", identity->file_id, NULL);
}

char *build_copy_name(const char *name)
{
	return g_utf8_make_valid(name, (gssize)MIN(strlen(name), NAMES_MAX_PATH_BYTES));
}

/* JSON's numbers are not safe past 53 bits. */
static json_t *hash_to_json(guint64 hash)
{
	return json_sprintf("%016" G_GINT64_MODIFIER "x", hash);
}

json_t *stored_file_to_json(const struct stored_file *file)
{
	return json_pack("{ss ss ss ss ss ss sI sI sI si so so so sI so}", "file_id", file->identity.file_id,
			 "build_id", file->identity.build_id, "name", file->name, "problem", file->problem, "source",
			 sources[file->source], "has", grades[file->grade], "time_ms", (json_int_t)file->time_ms,
			 "index_bytes", (json_int_t)file->blob.bytes, "symbol_bytes", (json_int_t)file->symbol_bytes,
			 "index_version", INDEX_VERSION, "digest", hash_to_json(file->blob.digest), "extent",
			 hash_to_json(file->extent), "code", hash_to_json(file->code_hash), "code_bytes",
			 (json_int_t)file->code.bytes, "code_digest", hash_to_json(file->code.digest));
}

json_t *sighting_to_json(const struct sighting *sighting)
{
	return json_pack("{ss ss ss sI}", "file_id", sighting->identity.file_id, "build_id",
			 sighting->identity.build_id, "name", sighting->path, "time_ms", (json_int_t)sighting->time_ms);
}

static const char *text_in(const json_t *fact, const char *key)
{
	return json_string_value(json_object_get(fact, key)) ?: "";
}

static gint64 number_in(const json_t *fact, const char *key)
{
	return json_integer_value(json_object_get(fact, key));
}

static guint64 hash_in(const json_t *fact, const char *key)
{
	return g_ascii_strtoull(text_in(fact, key), NULL, 16);
}

static guint word_in(const json_t *fact, const char *key, const char *const *words)
{
	for (guint i = 0; words[i]; i++)
		if (g_str_equal(words[i], text_in(fact, key)))
			return i;
	return 0;
}

static void add_file(Build *build, const struct identity *identity, const json_t *fact)
{
	struct stored_file file = { .identity = *identity,
				    .name = g_strdup(text_in(fact, "name")),
				    .problem = g_strdup(text_in(fact, "problem")),
				    .source = word_in(fact, "source", sources),
				    .grade = word_in(fact, "has", grades),
				    .extent = hash_in(fact, "extent"),
				    .code_hash = hash_in(fact, "code"),
				    .symbol_bytes = number_in(fact, "symbol_bytes"),
				    .blob = { hash_in(fact, "digest"), number_in(fact, "index_bytes") },
				    .code = { hash_in(fact, "code_digest"), number_in(fact, "code_bytes") },
				    .time_ms = number_in(fact, "time_ms") };

	g_array_append_val(build->files, file);
}

static void add_fact(Build *build, const char *what, GBytes *value)
{
	json_auto_t *fact = json_loadb(g_bytes_get_data(value, NULL), g_bytes_get_size(value), 0, NULL);
	struct identity identity;

	if (!identity_parse(text_in(fact, "file_id"), text_in(fact, "build_id"), &identity))
		return;
	if (g_str_has_prefix(what, FACT_FILE) && number_in(fact, "index_version") == INDEX_VERSION)
		add_file(build, &identity, fact);
	if (g_str_has_prefix(what, FACT_SIGHTING))
		g_array_append_val(build->sightings, ((struct sighting){ identity, g_strdup(text_in(fact, "name")),
									 number_in(fact, "time_ms") }));
	build->was_fetched |= g_str_equal(what, FACT_FETCH);
}

Build *build_from_records(const GArray *records, guint *at)
{
	const char *first = *at < records->len ? g_array_index(records, struct store_record, *at).key : "";
	gsize length = strcspn(first, "/");
	Build *build = g_atomic_rc_box_new0(Build);

	build->files = g_array_new(FALSE, FALSE, sizeof(struct stored_file));
	build->sightings = g_array_new(FALSE, FALSE, sizeof(struct sighting));
	for (; *at < records->len; ++*at) {
		const struct store_record *record = &g_array_index(records, struct store_record, *at);

		if (strncmp(record->key, first, length + 1) != 0)
			break;
		add_fact(build, record->key + length, record->value);
	}
	return build;
}

Build *build_ref(Build *build)
{
	return g_atomic_rc_box_acquire(build);
}

static void clear_build(void *data)
{
	Build *build = data;

	for (guint i = 0; i < build->files->len; i++) {
		g_free(g_array_index(build->files, struct stored_file, i).name);
		g_free(g_array_index(build->files, struct stored_file, i).problem);
	}
	for (guint i = 0; i < build->sightings->len; i++)
		g_free(g_array_index(build->sightings, struct sighting, i).path);
	g_array_unref(build->files);
	g_array_unref(build->sightings);
}

void build_unref(Build *build)
{
	g_atomic_rc_box_release_full(build, clear_build);
}

/* Both kinds of fact begin with an identity. */
static const void *find_fact(GArray *facts, const char *file_id)
{
	for (gsize i = 0; i < facts->len; i++) {
		const struct identity *identity = (void *)(facts->data + i * g_array_get_element_size(facts));

		if (g_str_equal(identity->file_id, file_id))
			return identity;
	}
	return NULL;
}

const struct stored_file *build_find_file(const Build *build, const char *file_id)
{
	return find_fact(build->files, file_id);
}

const struct sighting *build_find_sighting(const Build *build, const char *file_id)
{
	return find_fact(build->sightings, file_id);
}
