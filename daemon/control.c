// SPDX-License-Identifier: GPL-2.0
#include "daemon/control.h"

#include <unistd.h>

#include "daemon/policy/status.h"
#include "lib/error.h"
#include "lib/quantity.h"

#define MAX_FLAGS 256

/* A run, and the client that waits for it. */
struct errand {
	Runs *runs;
	Run *run;
	Client *client;
};

static void respond(Client *client, Kstrobe__V1__Response response)
{
	g_autoptr(GBytes) bytes = NULL;

	response.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&kstrobe__v1__response__descriptor);
	bytes = message_pack_delimited(&response.base);
	client_send(client, bytes);
}

static void refuse(Client *client, const char *reason)
{
	g_autofree char *valid = g_utf8_make_valid(reason, -1);

	respond(client, (Kstrobe__V1__Response){ .kind_case = KSTROBE__V1__RESPONSE__KIND_ERROR, .error = valid });
	client_finish(client);
}

static void conclude(Client *client, Run *run)
{
	g_autoptr(MessagePool) pool = message_pool_create();

	if (run->error || !run->description) {
		refuse(client, run->error ? run->error->message : run->ticket.why ?: "the run was ended before it began");
		return;
	}
	respond(client, (Kstrobe__V1__Response){ .kind_case = KSTROBE__V1__RESPONSE__KIND_FINISHED,
						 .finished = status_describe_run(run, pool) });
	client_finish(client);
}

static void on_run(void *data, Run *run, enum run_event event, GBytes *encoded)
{
	struct errand *errand = data;

	if (event == RUN_WAITS) {
		respond(errand->client, (Kstrobe__V1__Response){ .kind_case = KSTROBE__V1__RESPONSE__KIND_WAITS,
								 .waits = (char *)run->ticket.why });
	} else if (event == RUN_BEGUN) {
		respond(errand->client, (Kstrobe__V1__Response){ .kind_case = KSTROBE__V1__RESPONSE__KIND_BEGUN,
								 .begun = run->description });
	} else if (event == RUN_BATCH) {
		respond(errand->client,
			(Kstrobe__V1__Response){
				.kind_case = KSTROBE__V1__RESPONSE__KIND_BATCH,
				.batch = { g_bytes_get_size(encoded), (guint8 *)g_bytes_get_data(encoded, NULL) } });
	} else if (event == RUN_FINISHED) {
		conclude(errand->client, run);
		g_free(errand);
	}
}

static void on_client(void *data, gboolean is_gone)
{
	struct errand *errand = data;
	Runs *runs = errand->runs;

	runs_cancel(runs, errand->run, NULL);
	if (is_gone) {
		errand->run->listener = NULL;
		g_free(errand);
	}
	runs_plan(runs);
}

static gboolean check_run(const Kstrobe__V1__RunRequest *request, const Config *config, uid_t user, GError **error)
{
	g_autofree char *longest = quantity_describe_duration(config->budget.duration_ns);

	if (user != 0 && (request->force || request->priority > REQUEST_PRIORITY))
		return error_failed(error, "only root may pass --force, or a priority above %d", REQUEST_PRIORITY);
	if (request->priority > MAX_PRIORITY || request->duration_ns < MIN_WINDOW_NS ||
	    request->duration_ns > G_MAXINT64 / 2 || request->n_flags > MAX_FLAGS)
		return error_failed(error, "a run has a priority up to %d, a duration from 100ms, and up to %d flags",
				    MAX_PRIORITY, MAX_FLAGS);
	if (!g_regex_match_simple("^[A-Za-z0-9-]{0,40}$", request->tag, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
		return error_failed(error, "a run's tag has up to 40 letters, digits and dashes");
	if (*request->service && !config_find_service(config, request->service))
		return error_failed(error, "kstrobed's config has no service '%s'", request->service);
	return request->force || request->duration_ns <= config->budget.duration_ns ||
	       error_failed(error, "it is longer than budget.duration, %s; root may pass --force", longest);
}

static gboolean start_run(Runs *runs, Client *client, const Kstrobe__V1__RunRequest *request, GError **error)
{
	struct ucred peer = client_credentials(client);
	g_autofree char *name = g_strdup_printf("uid-%u%s%s", peer.uid, *request->tag ? "-" : "", request->tag);
	g_autofree char *said = NULL;
	g_autofree char **flags = g_new0(char *, request->n_flags + 1);
	struct errand *errand;
	Run *run;

	if (!check_run(request, runs->config, peer.uid, error))
		return FALSE;
	for (gsize i = 0; i < request->n_flags; i++)
		flags[i] = request->flags[i];
	run = runs_submit(runs,
			  &(struct order){ .name = name,
					   .started_by = STARTED_BY_REQUEST,
					   .service = config_find_service(runs->config, request->service),
					   .flags = flags,
					   .duration_ns = request->duration_ns,
					   .priority = request->priority,
					   .is_forced = request->force },
			  error);
	if (!run)
		return FALSE;

	if (request->force) {
		said = g_strjoinv(" ", flags);
		notice("root (pid %d) forces a run of %g s past the budgets: %s", peer.pid,
		       (double)request->duration_ns / 1e9, said);
		runs->forced++;
	}
	errand = g_memdup2(&(struct errand){ runs, run, client }, sizeof(*errand));
	run->listener = on_run;
	run->listener_data = errand;
	client_follow(client, on_client, errand);
	runs_plan(runs);
	return TRUE;
}

/* The socket's mode says the same, but anyone who may change that could open it to all. */
static gboolean is_allowed(const Client *client, const Config *config)
{
	uid_t user = client_credentials(client).uid;

	return user == 0 || user == geteuid() ||
	       (config->control.group && client_is_in_group(client, config->control.gid));
}

static void answer(Orchestrator *orchestrator, Client *client, const Kstrobe__V1__Request *request, MessagePool *pool)
{
	g_autoptr(GError) error = NULL;

	if (!request) {
		refuse(client, "that is not a kstrobe.v1.Request");
	} else if (request->kind_case == KSTROBE__V1__REQUEST__KIND_STATUS) {
		respond(client, (Kstrobe__V1__Response){ .kind_case = KSTROBE__V1__RESPONSE__KIND_STATUS,
							 .status = status_describe(orchestrator, pool) });
		client_finish(client);
	} else if (request->kind_case != KSTROBE__V1__REQUEST__KIND_RUN) {
		refuse(client,
		       "kstrobed " KSTROBE_VERSION " does not know this request; restart it if it has been upgraded");
	} else if (!start_run(orchestrator->runs, client, request->run, &error)) {
		g_prefix_error(&error, "kstrobed refuses the run: ");
		refuse(client, error->message);
	}
}

gboolean control_answer(void *data, Client *client, const guint8 *bytes, gsize size)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	Orchestrator *orchestrator = data;
	guint64 length;
	gsize prefix = varint_read(bytes, size, &length);

	if (!is_allowed(client, orchestrator->runs->config))
		refuse(client, "kstrobed serves only root, its own user, and the group that control.group names");
	else if (prefix ? length > SERVER_MAX_REQUEST_BYTES - prefix : size >= VARINT_MAX_BYTES)
		refuse(client, "a request may have at most 64 KiB");
	else if (!prefix || size - prefix < length)
		return FALSE;
	else
		answer(orchestrator, client,
		       message_pool_unpack(pool, &kstrobe__v1__request__descriptor, bytes + prefix, length, NULL),
		       pool);
	return TRUE;
}
