// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/gather.h"

#include "lib/error.h"
#include "lib/schema/schema.h"
#include "tools/collector/query/summing.h"
#include "tools/collector/symbols/symbols.h"
#include "tools/collector/timelines.h"
#include "tools/collector/upkeep.h"

#define MAX_KEYS 2048

static gboolean check(const Wish *wish, GError **error)
{
	if (wish->n_keys > MAX_KEYS || wish->n_tagged_keys > MAX_KEYS || wish->n_tested_keys > MAX_KEYS)
		return error_usage(error, "a query may name at most %d labels", MAX_KEYS);
	return (wish->since_unix_ms >= 0 && wish->until_unix_ms >= 0 && wish->bucket_ms >= 0) ||
	       error_usage(error, "a query's times cannot be negative");
}

Profile *gather(Collector *collector, const Wish *asked, GError **error)
{
	g_autoptr(Turn) turn = turnstile_enter(collector->querying);
	const GPtrArray *schemas = collector->settings->schemas;
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(Profile) sum = NULL;
	Wish wish = *asked;

	if (!check(&wish, error))
		return NULL;
	wish_add_schemas(pool, &wish, schemas);
	sum = wish.wants_timelines ? timelines_read(collector->store, &wish, error)
				   : summing_run(collector->store, &wish, upkeep_horizon(collector->settings), error);
	if (!sum || !symbols_name(collector->symbols, sum, error))
		return NULL;

	for (guint i = 0; schemas && i < schemas->len; i++)
		if (!schema_apply(schemas->pdata[i], sum, NULL, error))
			return NULL;
	return g_steal_pointer(&sum);
}
