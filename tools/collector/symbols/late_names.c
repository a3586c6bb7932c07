// SPDX-License-Identifier: GPL-2.0
/* Samples are stored with their files' ids and offsets, so an answer gets whatever names there are by then. */
#include "daemon/maps/mapped_file.h"
#include "tools/collector/symbols/lookup.h"

/* Of the binaries without symbols. */
#define MAX_LISTED 5

struct naming {
	Symbols *symbols;
	Profile *profile;
	GHashTable *company;
	guint32 *lines; /* by location id */
	guint32 *first; /* by binary id, a location that lacks something, or 0 */
	guint32 *next;	/* by location id, the next such one of its binary */
	gboolean has_changes;
	GString *missing;
	guint missing_count;
};

static const struct function *function_at(const Profile *profile, const struct location *location)
{
	return profile_function(profile, profile_line(profile, location->line)->function);
}

static gboolean lacks_something(const Profile *profile, const struct location *location)
{
	return location->binary && location->kind != FRAME_MARKER && !function_at(profile, location)->file &&
	       !profile_line(profile, location->line)->caller;
}

/* A module's file gives the places of its other code, and not of that which initialises it. */
static gboolean identify(const Profile *profile, guint32 id, struct identity *identity)
{
	const struct binary *binary = profile_binary(profile, id);

	return identity_parse(profile_string(profile, binary->file_id), profile_string(profile, binary->build_id),
			      identity) &&
	       !g_str_has_suffix(profile_string(profile, binary->path), INIT_PATH_END);
}

/* A name that is not the symbol's was given by a host's schema, and stays. */
static gboolean improves(const Lookup *lookup, const Profile *profile, const struct location *location)
{
	const struct symbol_frame *outermost = &lookup->frames[lookup->depth - 1];
	const char *name = profile_string(profile, function_at(profile, location)->name);

	return !location->line || (*lookup->frames->file &&
				   (g_str_equal(name, outermost->name) || g_str_equal(name, outermost->linkage_name)));
}

static gboolean name_binary(struct naming *naming, guint32 binary, const struct identity *identity, GError **error)
{
	Profile *profile = naming->profile;
	const char *path = profile_string(profile, profile_binary(profile, binary)->path);
	gboolean has_unnamed = FALSE;
	g_auto(Lookup) lookup = { 0 };

	if (!lookup_init(&lookup, naming->symbols, identity, path, naming->company, error))
		return FALSE;
	for (guint32 id = naming->first[binary]; id; id = naming->next[id]) {
		const struct location *location = profile_location(profile, id);

		if (!lookup_find(&lookup, location, error))
			return FALSE;
		if (lookup.depth && improves(&lookup, profile, location)) {
			naming->lines[id] = naming_add_frames(profile, lookup.frames, lookup.depth);
			naming->has_changes = TRUE;
		}
		has_unnamed |= !naming->lines[id];
	}

	naming_complain(profile, binary, lookup_problem(&lookup));
	if (has_unnamed && !choice_is_complete(&lookup.choice) && !g_str_equal(path, PATH_VDSO) &&
	    naming->missing_count++ < MAX_LISTED)
		g_string_append_printf(naming->missing, "%s %s", naming->missing_count > 1 ? "," : "", path);
	return TRUE;
}

static void tell_missing(const struct naming *naming)
{
	if (naming->missing_count > MAX_LISTED)
		g_string_append_printf(naming->missing, " and %u more", naming->missing_count - MAX_LISTED);
	g_string_append(naming->missing, "; `kstrobe symbols upload` adds them, for old samples too");
	if (naming->missing_count)
		profile_add_notice(naming->profile, naming->missing->str);
}

gboolean symbols_name(Symbols *symbols, Profile *profile, GError **error)
{
	guint32 locations = intern_count(profile->locations), binaries = intern_count(profile->binaries);
	g_autofree guint32 *lines = g_new0(guint32, locations + 1), *next = g_new0(guint32, locations + 1);
	g_autofree guint32 *first = g_new0(guint32, binaries + 1);
	g_autoptr(GString) missing = g_string_new("the collector has no symbols for frames of");
	g_autoptr(GHashTable) company = company_create();
	struct naming naming = { symbols, profile, company, lines, first, next, FALSE, missing, 0 };
	struct identity identity;

	for (guint32 id = 1; id <= locations; id++) {
		const struct location *location = profile_location(profile, id);

		lines[id] = location->line;
		if (lacks_something(profile, location)) {
			next[id] = first[location->binary];
			first[location->binary] = id;
		}
	}
	for (guint32 id = 1; id <= binaries; id++)
		if (identify(profile, id, &identity))
			company_add(company, &identity);

	for (guint32 id = 1; id <= binaries; id++)
		if (first[id] && identify(profile, id, &identity) && !name_binary(&naming, id, &identity, error))
			return FALSE;
	if (naming.has_changes)
		profile_set_lines(profile, lines);
	tell_missing(&naming);
	return TRUE;
}
