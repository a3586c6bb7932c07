// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/remote_query.h"

#include "lib/batch.h"

/* The collector's store has a time-out of its own, for each step. */
#define TIMEOUT_MS 600000

Profile *remote_query(const struct http_peer *collector, const Wish *wish, Selection *selection, GError **error)
{
	g_autoptr(GBytes) body = message_pack(&wish->base);
	const struct http_call call = { .path = "/v1/sum",
					.headers =
						(const char *const[]){ "Content-Type: application/x-protobuf", NULL },
					.body = body,
					.timeout_ms = TIMEOUT_MS,
					.max_reply_bytes = BATCH_MAX_BYTES };
	g_autoptr(GBytes) reply = http_request(collector, &call, error);
	Profile *sum = reply ? wish_unpack_sum(reply, error) : NULL;

	if (sum)
		wish_finish(wish, selection, sum);
	return sum;
}
