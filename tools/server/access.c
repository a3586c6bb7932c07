// SPDX-License-Identifier: GPL-2.0
#include "tools/server/access.h"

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

/* A page in a browser on this machine can have its own site's name lead to loopback. */
static gboolean check_host(const struct credentials *credentials, GError **error)
{
	return !credentials->host || names_loopback(credentials->host) ||
	       http_fail(error, 403, "without a token, the host must be named as localhost or by its address");
}

/* It can also send requests there as they are. A page on another port is of the same site, but another origin. */
static gboolean check_origin(const struct credentials *credentials, GError **error)
{
	const char *origin_host = credentials->origin ? strstr(credentials->origin, "://") : NULL;

	if ((credentials->origin && (!origin_host || g_strcmp0(origin_host + strlen("://"), credentials->host) != 0)) ||
	    g_str_has_suffix(credentials->fetch_site ?: "", "-site"))
		return http_fail(error, 403, "requests from other sites' pages are refused");
	return TRUE;
}

const char *right_name(enum right right)
{
	static const char *const names[] = { "send", "read", "control" };

	return names[right];
}

gboolean access_check(char *const tokens[RIGHT_COUNT], gboolean is_loopback, enum right right,
		      const struct credentials *credentials, GError **error)
{
	const char *given = credentials->authorization;

	/* A link from anywhere may lead to the page. */
	if (right == RIGHT_NONE)
		return tokens[RIGHT_READ] || tokens[RIGHT_CONTROL] || !is_loopback || check_host(credentials, error);
	if (bears(given, tokens[right]) || (right == RIGHT_READ && bears(given, tokens[RIGHT_CONTROL])))
		return TRUE;
	if (tokens[right])
		return http_fail(error, given ? 403 : 401, "this needs the collector's token to %s, and %s",
				 right_name(right), given ? "another was given" : "none was given");
	if (!is_loopback)
		return http_fail(error, 403, "nobody may %s, since the collector has no token-files.%s",
				 right_name(right), right_name(right));
	return check_host(credentials, error) && check_origin(credentials, error);
}
