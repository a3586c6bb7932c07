// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/serve.h"

#include "lib/error.h"
#include "tools/collector/query/gather.h"
#include "tools/collector/symbols/symbols.h"

static Profile *read_store(const Archive *archive, const struct demand *demand, GError **error)
{
	g_autoptr(Profile) sum = gather(archive->owner, demand->wish, error);

	if (!sum)
		return NULL;
	if (!sum->series->len) {
		http_fail(error, 404, "%s", wish_explain_nothing(demand->wish, sum));
		return NULL;
	}
	wish_finish(demand->wish, demand->selection, sum);
	return g_steal_pointer(&sum);
}

static Materials *open_materials(const Archive *archive, GError **error G_GNUC_UNUSED)
{
	return symbols_open_materials(((Collector *)archive->owner)->symbols);
}

Archive query_archive(Collector *collector)
{
	return (Archive){ .kind = ARCHIVE_FLEET,
			  .annotating = collector->annotating,
			  .owner = collector,
			  .read = read_store,
			  .open_materials = open_materials };
}

gboolean query_serve_sum(Collector *collector, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Wish *wish = message_pool_unpack(pool, &kstrobe__v1__wish__descriptor, request->body->data,
					       request->body->len, NULL);
	g_autoptr(Profile) sum = NULL;

	if (!wish)
		return error_usage(error, "the body must be a kstrobe.v1.Wish");
	sum = gather(collector, wish, error);
	return sum && request_reply(request, TYPE_PROTOBUF, wish_pack_sum(sum));
}
