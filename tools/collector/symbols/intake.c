// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/intake.h"

#include "daemon/symbolize/elf_purpose.h"
#include "daemon/symbolize/index_maker.h"
#include "lib/http.h"
#include "tools/collector/symbols/blobs.h"
#include "tools/collector/symbols/choice.h"
#include "tools/collector/symbols/code.h"

/* A binary chooses what the indexer asks for. */
#define MAX_ANSWERS 8
/* For a turn at indexing. */
#define PATIENCE_US (10 * G_TIME_SPAN_MINUTE)

struct indexing {
	Symbols *symbols;
	const struct delivery *delivery;
	struct elf_purpose purpose;
	struct stored_file file;
	IndexMaker *maker;
	guint answers;
	GError *failure; /* of the store, while the indexer was answered */
};

gboolean intake_takes(const struct stored_file *stored, enum file_source source)
{
	if (!stored || source == FROM_HOST)
		return !stored;
	/* A file id does not cover the middle of a large file, so a host's copy does not stand in for a build's. */
	return stored->source == FROM_HOST || *stored->problem;
}

/* Of all that the indexer asks for, it gets only dwz's shared files, by their build ids. */
static int answer(void *data, const struct request *request)
{
	struct indexing *indexing = data;
	const Fetching *fetching = indexing->symbols->fetching;
	g_autoptr(Build) build = NULL;
	struct identity wanted;

	if (request->kind != REQUEST_CATALOGUE || request->nth || indexing->failure ||
	    !identity_parse("", request->text, &wanted) ||
	    g_str_equal(wanted.build_id, indexing->file.identity.build_id) || indexing->answers++ >= MAX_ANSWERS)
		return -1;

	build = builds_read(indexing->symbols->builds, &wanted, &indexing->failure);
	for (guint i = 0; build && i < build->files->len; i++)
		if (g_array_index(build->files, struct stored_file, i).grade == GRADE_SUPPLEMENT)
			return blob_open(indexing->symbols->store,
					 g_array_index(build->files, struct stored_file, i).blob, &indexing->failure);
	return fetching && indexing->delivery->source != FROM_HOST
		       ? index_maker_fetch(indexing->maker, fetching_servers(fetching), &wanted, NULL)
		       : -1;
}

static enum file_grade grade_of(const struct index_header *header, const struct elf_purpose *purpose)
{
	if (header->flags & INDEX_WHOLE && header->table_bytes[INDEX_LINES])
		return GRADE_COMPLETE;
	if (header->table_bytes[INDEX_LINES])
		return GRADE_SOME_LINES;
	/* A kernel module gives functions alone. */
	if (header->table_bytes[INDEX_SYMBOLS])
		return purpose->is_linked ? GRADE_SYMBOLS : GRADE_COMPLETE;
	return purpose->is_linked || purpose->has_code ? GRADE_NOTHING : GRADE_SUPPLEMENT;
}

static GBytes *map_supplement(int fd, GError **error)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, error);

	if (file && g_mapped_file_get_length(file) <= INDEX_MAX_BYTES)
		return g_mapped_file_get_bytes(file);
	if (file)
		http_fail(error, 413, "a file of shared DWARF may have at most %u MiB", INDEX_MAX_BYTES >> 20);
	return NULL;
}

/* Completes the file's record, and returns what is to be stored with it. */
static GBytes *run_indexer(struct indexing *indexing, GError **error)
{
	g_autoptr(IndexMaker) maker = indexing->maker = index_maker_create(NULL);
	struct stored_file *file = &indexing->file;
	g_autofree char *problem = NULL;
	g_autoptr(SymbolIndex) index =
		index_maker_apart(maker, &file->identity, indexing->delivery->fd, answer, indexing, &problem, error);

	if (indexing->failure && !*error)
		g_propagate_error(error, g_steal_pointer(&indexing->failure));
	g_clear_error(&indexing->failure);
	/* A host's file is recorded even so, or the fleet would be asked for it again and again. */
	if (!index && !*error && file->source != FROM_HOST)
		http_fail(error, 422, "%s", problem);
	if (*error)
		return NULL;

	file->problem = build_copy_name(problem ?: symbol_index_problem(index));
	file->grade = index ? grade_of(symbol_index_header(index), &indexing->purpose) : GRADE_NOTHING;
	file->symbol_bytes = index ? symbol_index_header(index)->table_bytes[INDEX_SYMBOLS] : 0;
	file->code_hash = elf_purpose_hash_code(indexing->delivery->fd);
	if (file->grade == GRADE_SUPPLEMENT && file->source == FROM_HOST)
		file->grade = GRADE_NOTHING;
	if (file->grade == GRADE_SUPPLEMENT)
		return map_supplement(indexing->delivery->fd, error);
	return file->grade ? g_bytes_ref(symbol_index_bytes(index)) : g_bytes_new_static("", 0);
}

static gboolean delete_if_replaced(Store *store, struct blob old, struct blob now, GError **error)
{
	return old.digest == now.digest || blob_delete(store, old, error);
}

/* The record comes last, so that whoever finds it finds its index and its code. */
static gboolean store_file(struct indexing *indexing, GBytes *bytes, const struct stored_file *old, GError **error)
{
	Symbols *symbols = indexing->symbols;
	struct stored_file *file = &indexing->file;
	g_autoptr(GBytes) code = symbols->keeps_code && indexing->purpose.has_code
					 ? code_extract(indexing->delivery->fd)
					 : g_bytes_new_static("", 0);

	file->blob = blob_of(&file->identity, bytes);
	file->code = blob_of(&file->identity, code);
	file->time_ms = store_now_ms();
	return blob_put(symbols->store, file->blob, bytes, error) &&
	       blob_put(symbols->store, file->code, code, error) && builds_put_file(symbols->builds, file, error) &&
	       (!old || (delete_if_replaced(symbols->store, old->blob, file->blob, error) &&
			 delete_if_replaced(symbols->store, old->code, file->code, error)));
}

static json_t *describe(const struct stored_file *file, gboolean is_new)
{
	json_t *record = stored_file_to_json(file);

	json_object_set_new(record, "is_new", json_boolean(is_new));
	return record;
}

static json_t *index_once(struct indexing *indexing, GError **error)
{
	struct stored_file *file = &indexing->file;
	g_autoptr(Turn) turn =
		turnstile_enter_alone(indexing->symbols->indexing, file->identity.file_id, PATIENCE_US, error);
	g_autoptr(Build) build = turn ? builds_read(indexing->symbols->builds, &file->identity, error) : NULL;
	const struct stored_file *old = build ? build_find_file(build, file->identity.file_id) : NULL;
	g_autoptr(GBytes) bytes = NULL;

	if (!build)
		return NULL;
	if (!indexing->delivery->is_forced && !intake_takes(old, file->source))
		return describe(old, FALSE);

	bytes = run_indexer(indexing, error);
	if (bytes && old && old->source != FROM_HOST && choice_is_better(old, file))
		return describe(old, FALSE);
	return bytes && store_file(indexing, bytes, old, error) ? describe(file, TRUE) : NULL;
}

static gboolean examine(struct indexing *indexing, GError **error)
{
	const struct identity *promised = &indexing->delivery->promised;
	struct identity *identity = &indexing->file.identity;
	const char *flaw;

	if (!elf_purpose_read(indexing->delivery->fd, identity, &indexing->purpose, &flaw))
		return http_fail(error, 422, "%s", flaw);
	if (*promised->file_id && !g_str_equal(promised->file_id, identity->file_id))
		return http_fail(error, 422, "its content has the file id %s, and not %s", identity->file_id,
				 promised->file_id);
	if (*promised->build_id && !g_str_equal(promised->build_id, identity->build_id))
		return http_fail(error, 422, "it does not have the build id %s", promised->build_id);
	return !flaw || indexing->delivery->source == FROM_HOST || http_fail(error, 422, "%s", flaw);
}

json_t *intake_index(Symbols *symbols, const struct delivery *delivery, GError **error)
{
	g_autofree char *name = build_copy_name(delivery->name);
	struct indexing indexing = { .symbols = symbols,
				     .delivery = delivery,
				     .file = { .name = name, .source = delivery->source } };
	json_t *record = NULL;

	if (examine(&indexing, error)) {
		indexing.file.extent = indexing.purpose.extent;
		record = index_once(&indexing, error);
	}
	g_free(indexing.file.problem);
	return record;
}
