// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/local_host.h"

#include "tools/cli/control_client.h"
#include "tools/server/control_json.h"

#define HANDLER(handler) HANDLER_OF(const char, handler)

static void add_problem(GPtrArray *problems, const char *name, const char *lead, const char *problem)
{
	if (*problem)
		g_ptr_array_add(problems, g_strconcat(name, lead, problem, NULL));
}

static GBytes *describe_host(const Kstrobe__V1__Status *status)
{
	g_autoptr(GString) page = g_string_new(NULL);
	g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func(g_free);
	Kstrobe__V1__Host host = KSTROBE__V1__HOST__INIT;

	add_problem(problems, "", "no run may start, since ", status->overload);
	for (gsize i = 0; i < status->n_profiles; i++)
		add_problem(problems, status->profiles[i]->name, " cannot run: ", status->profiles[i]->problem);
	for (gsize i = 0; i < status->n_triggers; i++)
		add_problem(problems, status->triggers[i]->name, " cannot fire: ", status->triggers[i]->problem);

	host.name = status->host;
	host.version = status->version;
	host.services = status->services;
	host.n_services = status->n_services;
	host.takes_runs = TRUE;
	host.config_error = status->config_error;
	host.problems = (char **)problems->pdata;
	host.n_problems = problems->len;
	if (status->fleet) {
		host.takes_config = status->fleet->takes_config;
		host.config_digest = status->fleet->config_digest;
		host.config_error = *status->config_error ? status->config_error : status->fleet->config_error;
	}
	control_json_add_host(page,
			      &(Kstrobe__V1__Poll){ .host = &host,
						    .running = status->running,
						    .waiting = status->waiting,
						    .seen_ms = g_get_real_time() / G_TIME_SPAN_MILLISECOND },
			      TRUE);
	return control_json_hosts(page, 1, 1, *host.config_error != '\0');
}

static gboolean serve_hosts(const char *socket, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__Status *status = control_client_status(socket, pool, error);

	return status && request_reply(request, TYPE_JSON, describe_host(status));
}

static gboolean serve_targets(const char *socket, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__Status *status = control_client_status(socket, pool, error);
	json_t *targets = status ? json_array() : NULL;

	for (gsize i = 0; status && i < status->n_profiles; i++) {
		const Kstrobe__V1__Profile *profile = status->profiles[i];
		/* A service's profile is named SERVICE/PROFILE. */
		g_autofree char *service =
			g_strndup(profile->name, (strrchr(profile->name, '/') ?: profile->name) - profile->name);

		if (profile->target_per_hour > 0)
			json_array_append_new(targets, control_json_target(profile, service, 1, 0));
	}
	return status && request_reply_json(request, json_pack("{so}", "targets", targets));
}

static gboolean serve_queue(const char *socket, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__Status *status = control_client_status(socket, pool, error);
	json_t *queue = status ? json_array() : NULL;

	for (gsize i = 0; status && i < status->n_runs; i++) {
		const Kstrobe__V1__Run *run = status->runs[i];

		json_array_append_new(
			queue, control_json_queued(status->host, run,
						   run->waits ? PROGRESS_STATE(WAITING) : PROGRESS_STATE(RUNNING)));
	}
	return status && request_reply_json(request, control_json_queue(queue, status->n_runs));
}

struct route_group local_host_routes(const char *socket)
{
	static const struct route routes[] = {
		{ "GET", "/v1/fleet/hosts", RIGHT_READ, FALSE, HANDLER(serve_hosts), NULL, 0 },
		{ "GET", "/v1/fleet/targets", RIGHT_READ, FALSE, HANDLER(serve_targets), NULL, 0 },
		{ "GET", "/v1/fleet/queue", RIGHT_READ, FALSE, HANDLER(serve_queue), NULL, 0 },
		{},
	};

	return (struct route_group){ routes, (void *)socket };
}
