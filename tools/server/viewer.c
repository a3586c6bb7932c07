// SPDX-License-Identifier: GPL-2.0
#include "tools/server/viewer.h"

#include "lib/schema/schema.h"
#include "tools/server/compare.h"
#include "tools/server/json_text.h"
#include "tools/server/listings.h"
#include "tools/server/reports.h"

#define HANDLER(handler) HANDLER_OF(const Archive, handler)

#define PAGE_POLICY                                                                                     \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " \
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

static const unsigned char page[] = {
#include "web/viewer.html.inc"
};

static const unsigned char script[] = {
#include "web/viewer.js.inc"
};

static const unsigned char style[] = {
#include "web/viewer.css.inc"
};

static const unsigned char icon[] = {
#include "web/viewer.svg.inc"
};

static const struct asset {
	const char *path, *type;
	const unsigned char *text;
} assets[] = {
	{ "/", TYPE_HTML, page },
	{ "/viewer.js", "text/javascript; charset=utf-8", script },
	{ "/viewer.css", "text/css; charset=utf-8", style },
	{ "/viewer.svg", "image/svg+xml", icon },
};

static gboolean serve_asset(const Archive *archive G_GNUC_UNUSED, Request *request, GError **error G_GNUC_UNUSED)
{
	const struct asset *asset = assets;

	while (!g_str_equal(asset->path, request->route))
		asset++;
	request->policy = PAGE_POLICY;
	return request_reply(request, asset->type, g_bytes_new_static(asset->text, strlen((const char *)asset->text)));
}

static json_t *list_schemas(const Archive *archive)
{
	g_auto(GStrv) shipped = schema_list_shipped();
	json_t *names = json_array();

	for (guint i = 0; archive->schemas && i < archive->schemas->len; i++)
		json_array_append_new(names, json_string(((const Schema *)archive->schemas->pdata[i])->name));
	for (char **name = shipped; *name; name++)
		json_array_append_new(names, json_string(*name));
	return names;
}

static gboolean serve_about(const Archive *archive, Request *request, GError **error G_GNUC_UNUSED)
{
	static const char *const kinds[] = { "files", "host", "fleet" };
	char **files = (char **)archive->file_names;

	return request_reply_json(request,
				  json_pack("{ss ss so so}", "version", KSTROBE_VERSION, "kind", kinds[archive->kind],
					    "files", json_texts(files, files ? g_strv_length(files) : 0), "schemas",
					    list_schemas(archive)));
}

struct route_group viewer_routes(const Archive *archive)
{
	static const struct route routes[] = {
		{ "GET", "/", RIGHT_NONE, FALSE, HANDLER(serve_asset), NULL, 0 },
		{ "GET", "/viewer.js", RIGHT_NONE, FALSE, HANDLER(serve_asset), NULL, 0 },
		{ "GET", "/viewer.css", RIGHT_NONE, FALSE, HANDLER(serve_asset), NULL, 0 },
		{ "GET", "/viewer.svg", RIGHT_NONE, FALSE, HANDLER(serve_asset), NULL, 0 },
		{ "GET", "/v1/about", RIGHT_READ, FALSE, HANDLER(serve_about), NULL, 0 },
		{ "GET", "/v1/query", RIGHT_READ, FALSE, HANDLER(reports_serve), REPORT_PARAMETERS, 0 },
		{ "GET", "/v1/annotate", RIGHT_READ, FALSE, HANDLER(listings_serve), LISTING_PARAMETERS, 0 },
		{ "GET", COMPARE_PATH, RIGHT_READ, FALSE, HANDLER(compare_serve), COMPARE_PARAMETERS, 0 },
		{},
	};

	return (struct route_group){ routes, (void *)archive };
}
