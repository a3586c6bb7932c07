// SPDX-License-Identifier: GPL-2.0
#include "lib/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <unistd.h>

#include "lib/error.h"
#include "lib/read/text_file.h"

#define CURL_SONAME	    "libcurl-gnutls.so.4"
#define DEFAULT_TIMEOUT_MS  30000
#define DEFAULT_REPLY_BYTES (64U << 20)
#define MAX_QUOTED_BYTES    4096
#define MIN_TOKEN_BYTES	    16

/* Linked in, libcurl would bring some thirty libraries into every run of kstrobe. */
#define FUNCTION(name) ((typeof(&(name)))dlsym(load_curl(), #name))

G_DEFINE_QUARK(kstrobe - http, http_error)

struct transfer {
	const struct http_call *call;
	GString *reply;
	gboolean is_too_large;
	guint64 sent_bytes; /* of a file */
	char problem[CURL_ERROR_SIZE];
};

gboolean http_fail(GError **error, int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error, g_error_new_valist(HTTP_ERROR, status, format, arguments));
	va_end(arguments);
	return FALSE;
}

static void *open_curl(void *unused G_GNUC_UNUSED)
{
	return dlopen(CURL_SONAME, RTLD_NOW);
}

static void *load_curl(void)
{
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, open_curl, NULL);
}

static size_t on_data(const char *data, size_t size G_GNUC_UNUSED, size_t count, void *context)
{
	struct transfer *transfer = context;

	transfer->is_too_large =
		transfer->reply->len + count > (transfer->call->max_reply_bytes ?: DEFAULT_REPLY_BYTES);
	if (transfer->is_too_large)
		return 0;
	g_string_append_len(transfer->reply, data, (gssize)count);
	return count;
}

static size_t on_room(char *room, size_t size G_GNUC_UNUSED, size_t count, void *context)
{
	struct transfer *transfer = context;
	size_t wanted = MIN(count, transfer->call->file->bytes - transfer->sent_bytes);

	if (pread(transfer->call->file->fd, room, wanted, (off_t)transfer->sent_bytes) != (ssize_t)wanted)
		return CURL_READFUNC_ABORT;
	transfer->sent_bytes += wanted;
	return wanted;
}

static int on_progress(void *cancelled, curl_off_t expected G_GNUC_UNUSED, curl_off_t got G_GNUC_UNUSED,
		       curl_off_t due G_GNUC_UNUSED, curl_off_t sent G_GNUC_UNUSED)
{
	return cancelled && g_atomic_int_get((const gint *)cancelled);
}

static struct curl_slist *list_headers(const struct http_peer *peer, const struct http_call *call)
{
	g_autofree char *authorization = g_strconcat("Authorization: Bearer ", peer->token, NULL);
	struct curl_slist *headers = peer->token ? FUNCTION(curl_slist_append)(NULL, authorization) : NULL;

	for (const char *const *header = call->headers; header && *header; header++)
		headers = FUNCTION(curl_slist_append)(headers, *header);
	return headers;
}

static CURLcode perform(const struct http_peer *peer, struct transfer *transfer, long *status)
{
	const struct http_call *call = transfer->call;
	gboolean has_two_slashes = g_str_has_suffix(peer->url, "/") && *call->path == '/';
	g_autofree char *url = g_strconcat(peer->url, call->path + has_two_slashes, NULL);
	typeof(&curl_easy_setopt) set = FUNCTION(curl_easy_setopt);
	struct curl_slist *headers = list_headers(peer, call);
	CURL *curl = FUNCTION(curl_easy_init)();
	curl_off_t retry_after_s = 0;
	CURLcode result;

	set(curl, CURLOPT_URL, url);
	set(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	set(curl, CURLOPT_PROXY, "");
	set(curl, CURLOPT_NOSIGNAL, 1L);
	set(curl, CURLOPT_USERAGENT, "kstrobe/" KSTROBE_VERSION);
	set(curl, CURLOPT_HTTPHEADER, headers);
	set(curl, CURLOPT_CUSTOMREQUEST, call->method);
	set(curl, CURLOPT_TIMEOUT_MS, (long)(call->timeout_ms ?: DEFAULT_TIMEOUT_MS));
	set(curl, CURLOPT_ERRORBUFFER, transfer->problem);
	set(curl, CURLOPT_WRITEFUNCTION, on_data);
	set(curl, CURLOPT_WRITEDATA, transfer);
	set(curl, CURLOPT_NOPROGRESS, 0L);
	set(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	set(curl, CURLOPT_XFERINFODATA, call->cancelled);
	if (peer->ca_file) {
		set(curl, CURLOPT_CAINFO, peer->ca_file);
		set(curl, CURLOPT_CAPATH, NULL);
	}
	if (call->body) {
		set(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)g_bytes_get_size(call->body));
		set(curl, CURLOPT_POSTFIELDS, g_bytes_get_data(call->body, NULL) ?: "");
	}
	if (call->file) {
		set(curl, CURLOPT_POST, 1L);
		set(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->file->bytes);
		set(curl, CURLOPT_READFUNCTION, on_room);
		set(curl, CURLOPT_READDATA, transfer);
	}

	result = FUNCTION(curl_easy_perform)(curl);
	FUNCTION(curl_easy_getinfo)(curl, CURLINFO_RESPONSE_CODE, status);
	FUNCTION(curl_easy_getinfo)(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
	if (call->retry_after_s)
		*call->retry_after_s = CLAMP(retry_after_s, 0, G_MAXINT);
	FUNCTION(curl_easy_cleanup)(curl);
	FUNCTION(curl_slist_free_all)(headers);
	return result;
}

char *http_peer_name(const struct http_peer *peer)
{
	g_autoptr(GUri) uri = g_uri_parse(peer->url, G_URI_FLAGS_ENCODED, NULL);

	return uri ? g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO | G_URI_HIDE_QUERY) : g_strdup("the server");
}

GBytes *http_request(const struct http_peer *peer, const struct http_call *call, GError **error)
{
	g_autoptr(GString) reply = g_string_new(NULL);
	struct transfer transfer = { .call = call, .reply = reply };
	g_autofree char *name = http_peer_name(peer), *quoted = NULL;
	long status = 0;
	CURLcode result;

	if (!load_curl()) {
		error_failed(error, "HTTP needs " CURL_SONAME "; install libcurl3-gnutls");
		return NULL;
	}
	result = perform(peer, &transfer, &status);
	if (result == CURLE_OK && status / 100 == 2)
		return g_string_free_to_bytes(g_steal_pointer(&reply));

	quoted = g_strstrip(g_utf8_make_valid(reply->str, (gssize)MIN(reply->len, MAX_QUOTED_BYTES)));
	if (status >= 300)
		http_fail(error, (int)status, "%s answers %ld%s%s", name, status, *quoted ? ": " : "", quoted);
	else if (transfer.is_too_large)
		error_failed(error, "the answer of %s is larger than the limit of %zu MiB", name,
			     (call->max_reply_bytes ?: DEFAULT_REPLY_BYTES) >> 20);
	else
		error_failed(error, "no whole answer from %s: %s", name,
			     *transfer.problem ? transfer.problem : FUNCTION(curl_easy_strerror)(result));
	return NULL;
}

void http_add_parameter(GString *path, const char *name, const char *value)
{
	if (!value)
		return;
	g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', name);
	g_string_append_uri_escaped(path, value, NULL, FALSE);
}

gboolean http_check_url(const char *what, const char *url, GError **error)
{
	g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);

	return (uri && g_uri_get_host(uri) && *g_uri_get_host(uri) && !g_uri_get_query(uri) &&
		g_strv_contains((const char *const[]){ "http", "https", NULL }, g_uri_get_scheme(uri))) ||
	       error_usage(error, "%s takes a URL such as http://127.0.0.1:7470, not '%s'", what, url);
}

char *http_read_token(const char *path, GError **error)
{
	g_autofree char *token = text_file_read(path, error);

	if (!token)
		return NULL;
	if (strlen(g_strstrip(token)) >= MIN_TOKEN_BYTES && g_regex_match_simple("^[!-~]+$", token, 0, 0))
		return g_steal_pointer(&token);
	error_usage(error,
		    "%s must hold a token: one word of at least %d ASCII characters, as `openssl rand -hex 16` makes",
		    path, MIN_TOKEN_BYTES);
	return NULL;
}
