// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/http_site.h"

#include "lib/read/text_file.h"
#include "tools/collector/fleet/fleet.h"
#include "tools/collector/routes.h"
#include "tools/server/viewer.h"

static gboolean prepare(HttpSite *site, const Settings *settings, GError **error)
{
	const Node *listen = node_find(node_find(settings->top, "server"), "listen");

	memcpy(site->tokens, settings->tokens, sizeof(site->tokens));
	site->address = http_server_parse_address(settings->server.listen);
	if (!site->address)
		return node_fail(listen, error, "takes an IP address and a port, such as " DEFAULT_LISTEN ", not '%s'",
				 settings->server.listen);
	if (!http_server_is_loopback(site->address) && !site->tokens[RIGHT_SEND] && !site->tokens[RIGHT_READ] &&
	    !site->tokens[RIGHT_CONTROL])
		return node_fail(listen, error,
				 "is not on loopback, so the config needs token-files: send, read and control");
	if (!settings->server.key)
		return TRUE;
	site->certificate = text_file_read(settings->server.certificate, error);
	site->key = site->certificate ? text_file_read(settings->server.key, error) : NULL;
	return site->key != NULL;
}

HttpSite *http_site_create(Collector *collector, GError **error)
{
	g_autoptr(HttpSite) site = g_new0(HttpSite, 1);

	site->groups[0] = routes_of(collector);
	site->groups[1] = viewer_routes(&collector->archive);
	site->groups[2] = run_routes(&collector->fleet->runner);
	return prepare(site, collector->settings, error) ? g_steal_pointer(&site) : NULL;
}

void http_site_destroy(HttpSite *site)
{
	g_clear_object(&site->address);
	g_free((char *)site->certificate);
	g_free((char *)site->key);
	g_free(site);
}
