// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/fleet/exchange.h"

#include "daemon/policy/fleet/handout.h"
#include "daemon/policy/fleet/presence.h"
#include "lib/error.h"
#include "lib/text.h"

Exchange *exchange_create(Config *config)
{
	Exchange *exchange = g_new0(Exchange, 1);

	exchange->config = config_ref(config);
	exchange->pool = message_pool_create();
	exchange->poll = message_pool_message(exchange->pool, &kstrobe__v1__poll__descriptor);
	exchange->poll->host = message_pool_message(exchange->pool, &kstrobe__v1__host__descriptor);
	return exchange;
}

/* Sorted, so that the same services are no news. */
static void add_services(Exchange *exchange)
{
	Kstrobe__V1__Host *host = exchange->poll->host;

	exchange->configured = exchange->configured ?: presence_list_configured(exchange->config);
	host->services = message_pool_array(
		exchange->pool, g_strv_length(exchange->configured) + g_strv_length(exchange->shown), sizeof(char *));
	for (char **name = exchange->configured; *name; name++)
		host->services[host->n_services++] = *name;
	for (char **name = exchange->shown; *name; name++)
		if (!g_strv_contains((const char *const *)exchange->configured, *name))
			host->services[host->n_services++] = *name;
	qsort(host->services, host->n_services, sizeof(char *), text_compare_pointers);
}

void exchange_perform(Exchange *exchange)
{
	g_autoptr(GBytes) body = NULL, reply = NULL;

	add_services(exchange);
	body = message_pack(&exchange->poll->base);
	reply = http_request(
		&exchange->config->collector.peer,
		&(struct http_call){ .path = POLL_PATH,
				     .headers = (const char *const[]){ "Content-Type: application/x-protobuf", NULL },
				     .body = body,
				     .timeout_ms = exchange->timeout_ms,
				     .max_reply_bytes = 2 * (gsize)HANDOUT_MAX_BYTES,
				     .cancelled = &exchange->is_cancelled },
		&exchange->error);
	if (reply)
		exchange->orders =
			message_pool_unpack_bytes(exchange->pool, &kstrobe__v1__orders__descriptor, reply, NULL);

	/* An empty answer would unpack too, and be taken for the end of the config. */
	if (reply && (!exchange->orders || !exchange->orders->poll_ns)) {
		exchange->orders = NULL;
		error_failed(&exchange->error, "the answer at collector.url is not that of a kstrobe-collector");
	}
}

static void *work(void *data)
{
	Exchange *exchange = data;

	exchange_perform(exchange);
	g_source_attach(exchange->end, NULL);
	return NULL;
}

void exchange_start(Exchange *exchange, GSourceFunc on_end, void *data)
{
	exchange->end = g_idle_source_new();
	g_source_set_callback(exchange->end, on_end, data, NULL);
	exchange->thread = g_thread_new("kstrobe-poll", work, exchange);
}

void exchange_destroy(Exchange *exchange)
{
	g_atomic_int_set(&exchange->is_cancelled, TRUE);
	if (exchange->thread) {
		g_thread_join(exchange->thread);
		g_source_destroy(exchange->end);
		g_source_unref(exchange->end);
	}
	g_clear_error(&exchange->error);
	g_strfreev(exchange->configured);
	g_strfreev(exchange->shown);
	message_pool_destroy(exchange->pool);
	config_unref(exchange->config);
	g_free(exchange);
}
