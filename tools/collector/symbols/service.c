// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/service.h"

#include <limits.h>

#include "daemon/capture/clock.h"
#include "daemon/policy/fields.h"
#include "lib/http.h"
#include "tools/collector/chore.h"

#define AT(member) offsetof(Symbols, member)
#define MIB	   (G_GUINT64_CONSTANT(1) << 20)

#define MAX_INDEXERS 2

static const struct field fields[] = {
	{ "debuginfod", FIELD_TYPE_TEXTS, AT(debuginfod), 0, 0 },
	{ "ask-hosts", FIELD_TYPE_BOOLEAN, AT(asks_hosts), 0, 0 },
	{ "keep-code", FIELD_TYPE_BOOLEAN, AT(keeps_code), 0, 0 },
	{ "source-dirs", FIELD_TYPE_TEXTS, AT(source_folders), 0, 0 },
	{ "claim", FIELD_TYPE_DURATION, AT(claim_ns), NS_PER_SECOND, 0 },
	{ "cache", FIELD_TYPE_BYTES, AT(cache_bytes), MIB, MIB *MIB },
	{},
};

static gboolean check_servers(GStrv servers, const Node *node, GError **error)
{
	gsize bytes = 0;

	for (char **url = servers; url && *url; url++) {
		bytes += strlen(*url) + 1;
		if (!http_check_url(node->name, *url, error))
			return FALSE;
	}
	return bytes <= PATH_MAX || node_fail(node, error, "takes at most %d bytes of URLs", PATH_MAX);
}

/* A relative one counts from the config's folder. */
static gboolean check_folders(GStrv folders, const Node *node, GError **error)
{
	for (char **folder = folders; folder && *folder; folder++) {
		g_autofree char *typed = *folder;

		*folder = g_canonicalize_filename(typed, node->folder);
	}
	return !folders || source_file_check_folders(node->name, folders, error);
}

Symbols *symbols_create(const Settings *settings, GError **error)
{
	const Node *map = node_find(settings->top, "symbols");
	Symbols *symbols = g_new(Symbols, 1);

	*symbols = (Symbols){ .keeps_code = TRUE, .claim_ns = 300 * NS_PER_SECOND, .cache_bytes = 512 * MIB };
	if (map && (!fields_read(map, (const struct field *[]){ fields, NULL }, symbols, error) ||
		    !check_servers(symbols->debuginfod, node_find(map, "debuginfod"), error) ||
		    !check_folders(symbols->source_folders, node_find(map, "source-dirs"), error)))
		g_clear_pointer(&symbols, symbols_destroy);
	return symbols;
}

static gboolean write_sightings(Collector *collector, GError **error)
{
	return sightings_write(collector->symbols->sightings, error);
}

static gboolean fetch(Collector *collector, GError **error)
{
	return fetching_work(collector->symbols->fetching, collector->symbols, error);
}

void symbols_start(Symbols *symbols, Collector *collector)
{
	symbols->store = collector->store;
	symbols->builds = builds_create(symbols->store);
	symbols->indexes = indexes_create(symbols->store, symbols->cache_bytes);
	symbols->sightings =
		sightings_create(symbols->builds, (gint64)(collector->settings->retention.hourly_ns / NS_PER_MS));
	symbols->indexing = turnstile_create(MAX_INDEXERS);
	if (symbols->asks_hosts)
		symbols->claims = claims_create(symbols->store, (gint64)(symbols->claim_ns / NS_PER_MS));
	if (symbols->debuginfod && *symbols->debuginfod) {
		symbols->fetching = fetching_create(symbols->debuginfod);
		symbols->downloads = downloads_create(fetching_servers(symbols->fetching));
	}

	chore_start(collector, "noting sampled binaries", NS_PER_SECOND, write_sightings);
	if (symbols->fetching)
		chore_start(collector, "asking debuginfod", NS_PER_SECOND / 4, fetch);
}

void symbols_destroy(Symbols *symbols)
{
	g_clear_pointer(&symbols->downloads, downloads_destroy);
	g_clear_pointer(&symbols->fetching, fetching_destroy);
	g_clear_pointer(&symbols->claims, claims_destroy);
	g_clear_pointer(&symbols->indexing, turnstile_destroy);
	g_clear_pointer(&symbols->sightings, sightings_destroy);
	g_clear_pointer(&symbols->indexes, indexes_destroy);
	g_clear_pointer(&symbols->builds, builds_destroy);
	fields_clear(fields, symbols);
	g_free(symbols);
}
