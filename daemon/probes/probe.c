// SPDX-License-Identifier: GPL-2.0
#include "daemon/probes/probe.h"

#include <errno.h>
#include <string.h>

#include "daemon/capture/sample.h"
#include "daemon/probes/tracefs.h"
#include "lib/error.h"

static gboolean check_return(const Site *site, GError **error)
{
	if (site->kind == SITE_TRACEPOINT || site->kind == SITE_USDT || site->is_part)
		return error_usage(error, "%s is not called, so it has no return to probe", site->name);
	if (site->file && site->file->is_go)
		return error_usage(
			error,
			"%s is a Go program, whose returns cannot be paired with their calls, since Go moves "
			"them between stacks and threads; probe entries alone",
			site->file->path);
	return TRUE;
}

static gboolean set_place(struct kstrobe_probe *request, const Site *site, gboolean at_return, GError **error)
{
	if (site->kind == SITE_TRACEPOINT) {
		request->type = KSTROBE_PROBE_TRACEPOINT;
		return tracefs_read_id(site, &request->tracepoint, error);
	}
	if (site->kind == SITE_KERNEL) {
		request->type = at_return ? KSTROBE_PROBE_KERNEL_RETURN : KSTROBE_PROBE_KERNEL;
		return g_snprintf(request->symbol, sizeof(request->symbol), "%s%s%s", site->group,
				  *site->group ? ":" : "", site->symbol) < (int)sizeof(request->symbol) ||
		       error_usage(error, "the name of a kernel function may have at most %zu bytes",
				   sizeof(request->symbol) - 1);
	}
	request->type = at_return ? KSTROBE_PROBE_USER_RETURN : KSTROBE_PROBE_USER;
	request->flags = site->kind == SITE_USDT || site->is_part ? KSTROBE_PROBE_IN_BODY : 0;
	if (at_return && (site->exits || site->refusal))
		request->flags |= KSTROBE_PROBE_PAIR | KSTROBE_PROBE_BY_EXITS;
	request->fd = site->file->fd;
	request->offset = site->offset;
	request->semaphore = site->semaphore;
	return TRUE;
}

Probe *probe_create(Site *site, gboolean at_return, GError **error)
{
	g_autoptr(Probe) probe = g_new0(Probe, 1);

	probe->site = site_ref(site);
	probe->name = site_describe(site, at_return);
	probe->index = -1;
	probe->request.size = sizeof(probe->request);
	if ((at_return && !check_return(site, error)) || !set_place(&probe->request, site, at_return, error))
		return NULL;
	return g_steal_pointer(&probe);
}

void probe_destroy(Probe *probe)
{
	site_unref(probe->site);
	g_free(probe->name);
	g_free(probe);
}

GPtrArray *probe_array_create(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)probe_destroy);
}

guint probe_add_fetch(Probe *probe, struct kstrobe_fetch fetch)
{
	g_assert(probe->request.fetch_count < KSTROBE_MAX_FETCHES);
	probe->request.fetches[probe->request.fetch_count] = fetch;
	return probe->request.fetch_count++;
}

static gboolean reads_result(const struct kstrobe_probe *request)
{
	for (guint i = 0; i < request->fetch_count; i++)
		if (request->fetches[i].base == KSTROBE_BASE_REGISTER &&
		    !(request->fetches[i].flags & KSTROBE_FETCH_AT_ENTRY))
			return TRUE;
	return FALSE;
}

gboolean probe_risks_trampoline(const Probe *probe)
{
	return probe->request.flags & KSTROBE_PROBE_BY_EXITS && probe->site->departs_from_c &&
	       reads_result(&probe->request);
}

struct kstrobe_probe probe_request(const Probe *probe)
{
	struct kstrobe_probe request = probe->request;

	if (probe_risks_trampoline(probe))
		request.flags &= ~KSTROBE_PROBE_BY_EXITS;
	return request;
}

static gboolean has_exits(const Probe *probe)
{
	return probe->request.flags & KSTROBE_PROBE_BY_EXITS && !probe_risks_trampoline(probe);
}

const char *probe_doubt(const Probe *probe)
{
	return has_exits(probe) ? probe->site->refusal : NULL;
}

const char *probe_caveat(const Probe *probe)
{
	return has_exits(probe) ? probe->site->caveat : NULL;
}

gboolean probe_exit_at(const Probe *probe, guint index, struct kstrobe_exit *request)
{
	static const guint8 types[] = { [EXIT_ARRIVAL] = KSTROBE_EXIT_ARRIVAL,
					[EXIT_JUMP] = KSTROBE_EXIT_JUMP,
					[EXIT_RETURN] = KSTROBE_EXIT_HERE,
					[EXIT_CALLEE] = KSTROBE_EXIT_CALLEE,
					[EXIT_DEPARTURE] = KSTROBE_EXIT_HERE };
	const struct site_exit *exit;

	if (!has_exits(probe) || index >= probe->site->exits->len)
		return FALSE;
	exit = &g_array_index(probe->site->exits, struct site_exit, index);
	*request = (struct kstrobe_exit){ .size = sizeof(*request), .probe = probe->index, .offset = exit->offset };
	request->type = types[exit->kind];
	if (exit->kind == EXIT_DEPARTURE && reads_result(&probe->request))
		request->type = KSTROBE_EXIT_MISSED;
	return TRUE;
}

static const char *explain_refusal(const Probe *probe, int code)
{
	switch (code) {
	case ENOENT:
		return probe->site->kind == SITE_KERNEL ? "the kernel has no such function; it may have been inlined"
							: "the kernel has no such place";
	case EOPNOTSUPP:
		if (probe->site->kind == SITE_USDT)
			return "this kernel cannot probe that place, or its file is on FUSE, or a process has spoilt "
			       "its semaphore";
		return probe->site->file ? "this kernel cannot probe that place, or its file is on FUSE"
					 : "this kernel cannot probe that place";
	case EPERM:
		return "the kernel's lockdown forbids it";
	case ENOSPC:
		return "a capture may have at most " G_STRINGIFY(KSTROBE_MAX_PROBES) " probes and " G_STRINGIFY(
			KSTROBE_MAX_EXITS) " exits; narrow the pattern";
	case ESRCH:
		return "its process has ended";
	default:
		return g_strerror(code);
	}
}

gboolean probe_refused(const Probe *probe, int code, GError **error)
{
	if (probe_doubt(probe))
		return error_failed(
			error,
			"cannot attach %s: its exits are in doubt, since %s; if no exception passes through "
			"it, set KSTROBE_RETURNS=trampoline",
			probe->name, probe_doubt(probe));
	return error_failed(error, "cannot attach %s: %s", probe->name, explain_refusal(probe, code));
}

const char *probe_next_string(const char *text)
{
	return text + (strlen(text) + 8) / 8 * 8;
}

/* Moves *@at past one value. The room is a multiple of 8. */
static gboolean read_value(guint type, const char **at, const char *end, struct probe_value *value)
{
	guint64 strings = type == KSTROBE_VALUE_STRING;

	if (type != KSTROBE_VALUE_STRING) {
		if (*at == end)
			return FALSE;
		memcpy(&value->number, *at, sizeof(value->number));
		*at += sizeof(value->number);
		strings = type == KSTROBE_VALUE_STRINGS ? value->number : 0;
	}

	value->text = strings ? *at : "";
	for (; strings; strings--) {
		if (!memchr(*at, 0, end - *at))
			return FALSE;
		*at = probe_next_string(*at);
	}
	return TRUE;
}

gboolean probe_read_values(const Probe *probe, const struct kstrobe_sample *sample,
			   struct probe_value values[static KSTROBE_MAX_FETCHES])
{
	const struct kstrobe_probe_hit *hit = sample_section(sample, KSTROBE_SECTION_PROBE, sizeof(*hit));
	const char *at = hit ? (const char *)(hit + 1) : NULL;
	gboolean is_whole = hit != NULL;

	for (guint i = 0; is_whole && i < probe->request.fetch_count; i++) {
		const struct kstrobe_fetch *fetch = &probe->request.fetches[i];

		values[i] = (struct probe_value){ 0, "" };
		is_whole = fetch->flags & KSTROBE_FETCH_UNRECORDED ||
			   read_value(fetch->type, &at, (const char *)hit + hit->section.size, &values[i]);
	}
	for (guint i = 0; !is_whole && i < probe->request.fetch_count; i++)
		values[i] = (struct probe_value){ 0, "" };
	return is_whole;
}
