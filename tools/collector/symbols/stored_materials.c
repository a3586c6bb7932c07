// SPDX-License-Identifier: GPL-2.0
/* The collector's code and sources. It opens no file by a profile's path, but for sources below its own folders. */
#include <unistd.h>

#include "daemon/symbolize/elf_purpose.h"
#include "lib/error.h"
#include "tools/collector/symbols/blobs.h"
#include "tools/collector/symbols/lookup.h"
#include "tools/collector/symbols/sources.h"

struct stored_materials {
	Materials materials;
	Symbols *symbols;

	/* Of the binary that was last asked for. */
	guint32 binary;
	struct identity identity; /* empty if it has none */
	Lookup lookup;
	GBytes *bundle;
};

static void forget(struct stored_materials *stored)
{
	lookup_deinit(&stored->lookup);
	g_clear_pointer(&stored->bundle, g_bytes_unref);
	*stored = (struct stored_materials){ .materials = stored->materials, .symbols = stored->symbols };
}

static void destroy(Materials *materials)
{
	forget((struct stored_materials *)materials);
	g_free(materials);
}

static gboolean identify(const Profile *profile, guint32 id, struct identity *identity)
{
	const struct binary *binary = profile_binary(profile, id);

	return identity_parse(profile_string(profile, binary->file_id), profile_string(profile, binary->build_id),
			      identity);
}

/* Samples that came with their lines have needed no index so far, so debuginfod may not have been asked yet. */
static gboolean look_up(struct stored_materials *stored, const Profile *profile, guint32 binary, GError **error)
{
	const char *path = profile_string(profile, profile_binary(profile, binary)->path);
	g_autoptr(GHashTable) company = company_create();
	const struct choice *choice = &stored->lookup.choice;
	g_autoptr(GError) failure = NULL;
	Symbols *symbols = stored->symbols;
	struct identity identity;

	if (binary == stored->binary)
		return TRUE;
	forget(stored);
	for (guint32 id = 1; id <= intern_count(profile->binaries); id++)
		if (identify(profile, id, &identity))
			company_add(company, &identity);
	if (!identify(profile, binary, &identity))
		return TRUE;

	if (symbols->fetching && *identity.build_id &&
	    !fetching_do(symbols->fetching, symbols, &identity, path, &failure))
		notice("asking debuginfod for %s: %s", path, failure->message);
	if (!lookup_init(&stored->lookup, symbols, &identity, path, company, error))
		return FALSE;
	for (guint i = 0; i < CHOICE_FILES && choice->files[i] && !stored->bundle; i++)
		if (!sources_get(symbols->store, choice->files[i], &stored->bundle, error))
			return FALSE;
	stored->binary = binary;
	stored->identity = identity;
	return TRUE;
}

static int open_kept(const struct stored_materials *stored, GError **error)
{
	const GArray *files = stored->lookup.build->files;

	for (guint i = 0; i < files->len; i++) {
		const struct stored_file *file = &g_array_index(files, struct stored_file, i);

		if (file->code.bytes && choice_trusts_code(&stored->lookup.choice, &stored->identity, file))
			return blob_open(stored->symbols->store, file->code, error);
	}
	return -1;
}

static int open_download(const struct stored_materials *stored, GError **error)
{
	int fd = downloads_executable(stored->symbols->downloads, stored->identity.build_id, error);
	struct stored_file file = { .source = FROM_DEBUGINFOD };
	struct elf_purpose purpose;
	const char *flaw;

	if (fd < 0)
		return -1;
	if (elf_purpose_read(fd, &file.identity, &purpose, &flaw) && purpose.has_code) {
		file.extent = purpose.extent;
		file.code_hash = elf_purpose_hash_code(fd);
		if (choice_trusts_code(&stored->lookup.choice, &stored->identity, &file))
			return fd;
	}
	close(fd);
	error_failed(error, "debuginfod's executable is not of the build that was sampled");
	return -1;
}

static int open_code(Materials *materials, Profile *profile, guint32 binary, struct code_indexes *indexes,
		     GError **error)
{
	struct stored_materials *stored = (struct stored_materials *)materials;
	Symbols *symbols = stored->symbols;
	Lookup *lookup = &stored->lookup;
	int fd;

	/* A place that no index has makes it load them all. */
	if (!look_up(stored, profile, binary, error) ||
	    !lookup_find(lookup, &(struct location){ .offset = G_MAXUINT64 }, error))
		return -1;
	*indexes = (struct code_indexes){ lookup->indexes[0], lookup->indexes[1] };
	if (!indexes->best) {
		error_failed(
			error, "%s",
			*lookup_problem(lookup)
				? lookup_problem(lookup)
				: "the collector has no symbols of that build; `kstrobe symbols upload` adds them");
		return -1;
	}

	fd = open_kept(stored, error);
	if (fd < 0 && !*error && symbols->downloads)
		fd = open_download(stored, error);
	if (fd < 0 && !*error)
		error_failed(error, "the collector has its symbols, but not its code; %s",
			     symbols->keeps_code ? "`kstrobe symbols upload --again` with the program itself adds that"
						 : "symbols.keep-code is off");
	return fd;
}

/* What belongs to the build comes first, since a folder has one version of a file for all builds. */
static gboolean read_source(Materials *materials, const Profile *profile, guint32 binary, const char *path,
			    SourceFile *file, GError **error)
{
	struct stored_materials *stored = (struct stored_materials *)materials;
	const Symbols *symbols = stored->symbols;
	g_autoptr(GError) failure = NULL;

	if (!look_up(stored, profile, binary, error))
		return FALSE;
	file->text = stored->bundle ? g_strdup(sources_find(stored->bundle, path)) : NULL;
	file->origin = ORIGIN_UPLOAD;
	if (!file->text && symbols->downloads)
		downloads_source(symbols->downloads, stored->identity.build_id, path, file, &failure);
	if (!file->text && !source_file_find(symbols->source_folders, path, file, error))
		return FALSE;
	return file->text || error_failed(error, "%s",
					  failure ? failure->message
						  : "the collector does not have it; `kstrobe symbols upload "
						    "--source-dir` or its symbols.source-dirs adds it");
}

Materials *symbols_open_materials(Symbols *symbols)
{
	struct stored_materials *stored = g_new0(struct stored_materials, 1);

	stored->materials = (Materials){ .destroy = destroy, .open_code = open_code, .read_source = read_source };
	stored->symbols = symbols;
	return &stored->materials;
}
