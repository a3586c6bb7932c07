// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/access.h"

#include <gio/gio.h>

#include "lib/http.h"

#define BEARER "Bearer "

/* Digests are compared, so that the time it takes tells nothing of the token. */
static gboolean bears(const char *authorization, const char *token)
{
	g_autofree char *given = NULL, *wanted = NULL;

	if (!token || !authorization || g_ascii_strncasecmp(authorization, BEARER, strlen(BEARER)) != 0)
		return FALSE;
	given = g_compute_checksum_for_string(G_CHECKSUM_SHA256, authorization + strlen(BEARER), -1);
	wanted = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
	return g_str_equal(given, wanted);
}

static gboolean names_loopback(const char *host)
{
	g_autoptr(GSocketConnectable) parts = g_network_address_parse(host, 0, NULL);
	const char *name = parts ? g_network_address_get_hostname(G_NETWORK_ADDRESS(parts)) : "";
	g_autoptr(GInetAddress) address = g_inet_address_new_from_string(name);

	return address ? g_inet_address_get_is_loopback(address) : !g_ascii_strcasecmp(name, "localhost");
}

/* Any page in a browser on this machine can send requests to loopback, also under a name of its own. */
static gboolean check_browser(const struct credentials *credentials, GError **error)
{
	const char *origin_host = credentials->origin ? strstr(credentials->origin, "://") : NULL;

	if (credentials->host && !names_loopback(credentials->host))
		return http_fail(error, 403, "without a token, the host must be named as localhost or by its address");
	if ((credentials->origin && (!origin_host || g_strcmp0(origin_host + strlen("://"), credentials->host) != 0)) ||
	    !g_strcmp0(credentials->fetch_site, "cross-site"))
		return http_fail(error, 403, "requests from other sites' pages are refused");
	return TRUE;
}

gboolean access_check(const Settings *settings, gboolean is_loopback, enum right right,
		      const struct credentials *credentials, GError **error)
{
	const char *given = credentials->authorization;

	if (bears(given, settings->tokens[right]) ||
	    (right == RIGHT_READ && bears(given, settings->tokens[RIGHT_CONTROL])))
		return TRUE;
	if (settings->tokens[right])
		return http_fail(error, given ? 403 : 401, "this needs the collector's token to %s, and %s",
				 right_name(right), given ? "another was given" : "none was given");
	if (!is_loopback)
		return http_fail(error, 403, "nobody may %s, since the collector has no token-files.%s",
				 right_name(right), right_name(right));
	return check_browser(credentials, error);
}
