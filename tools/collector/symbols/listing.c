// SPDX-License-Identifier: GPL-2.0
/* What is indexed, and what has been sampled and is missing. */
#include "tools/collector/symbols/choice.h"
#include "tools/collector/symbols/handlers.h"
#include "tools/collector/symbols/service.h"

static void list_if_missing(const Build *build, const struct sighting *sighting, json_t *missing)
{
	struct choice choice = choice_make(build, &sighting->identity, NULL);
	json_t *row;

	if (choice_is_complete(&choice))
		return;
	row = sighting_to_json(sighting);
	json_object_set_new(row, "lacks", json_string(choice.files[0] ? "debug data" : "symbols"));
	json_object_set_new(row, "problem", json_string(choice_problem(&choice)));
	json_array_append_new(missing, row);
}

gboolean listing_serve(Collector *collector, Request *request, GError **error)
{
	Symbols *symbols = collector->symbols;
	g_autoptr(GPtrArray) builds =
		sightings_write(symbols->sightings, error) ? builds_read_all(symbols->builds, error) : NULL;
	json_auto_t *indexed = json_array(), *missing = json_array();

	for (guint id = 0; builds && id < builds->len; id++) {
		const Build *build = builds->pdata[id];

		for (guint i = 0; i < build->files->len; i++)
			json_array_append_new(indexed,
					      stored_file_to_json(&g_array_index(build->files, struct stored_file, i)));
		for (guint i = 0; i < build->sightings->len; i++)
			list_if_missing(build, &g_array_index(build->sightings, struct sighting, i), missing);
	}
	return builds && request_reply_json(request, json_pack("{sO sO}", "indexed", indexed, "missing", missing));
}
