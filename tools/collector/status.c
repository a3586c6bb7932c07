// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/status.h"

gboolean status_serve(Collector *collector, Request *request, GError **error)
{
	guint64 bytes;

	return collector->store->measure(collector->store, &bytes, error) &&
	       request_reply_json(request,
				  json_pack("{ss sI}", "version", KSTROBE_VERSION, "stored_bytes", (json_int_t)bytes));
}
