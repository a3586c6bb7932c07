// SPDX-License-Identifier: GPL-2.0
/* Files that come from a build, or from a host. */
#include "lib/error.h"
#include "tools/collector/symbols/handlers.h"
#include "tools/collector/symbols/intake.h"

gboolean uploads_read_identity(const Request *request, struct identity *identity, GError **error)
{
	return (identity_parse(request->rest, request_parameter(request, "build_id") ?: "", identity) &&
		*identity->file_id) ||
	       error_usage(error, "the path must end with a file id of 32 digits, and ids are in lower-case hex");
}

gboolean uploads_serve_check(Collector *collector, Request *request, GError **error)
{
	g_autoptr(Build) build = NULL;
	const struct stored_file *file;
	struct identity identity;

	if (!uploads_read_identity(request, &identity, error))
		return FALSE;
	build = builds_read(collector->symbols->builds, &identity, error);
	if (!build)
		return FALSE;
	file = build_find_file(build, identity.file_id);
	return intake_takes(file, FROM_UPLOAD) || request_reply_json(request, stored_file_to_json(file));
}

static gboolean take(Symbols *symbols, Request *request, struct delivery *delivery, GError **error)
{
	json_t *record;

	delivery->fd = request->body_fd;
	delivery->name = request_parameter(request, "name") ?: "";
	record = intake_index(symbols, delivery, error);
	return record && request_reply_json(request, record);
}

gboolean uploads_serve_build(Collector *collector, Request *request, GError **error)
{
	struct delivery delivery = { .source = FROM_UPLOAD };

	return request_switch(request, "again", &delivery.is_forced, error) &&
	       (!*request->rest || uploads_read_identity(request, &delivery.promised, error)) &&
	       take(collector->symbols, request, &delivery, error);
}

gboolean uploads_serve_host(Collector *collector, Request *request, GError **error)
{
	struct delivery delivery = { .source = FROM_HOST };
	Claims *claims = collector->symbols->claims;
	gboolean is_claimed = FALSE;

	if (!uploads_read_identity(request, &delivery.promised, error) ||
	    (claims && !claims_find(claims, delivery.promised.file_id, &is_claimed, error)))
		return FALSE;
	if (!is_claimed)
		return http_fail(error, 403, "the collector has not asked for this file, or its claim has lapsed");
	return take(collector->symbols, request, &delivery, error);
}
