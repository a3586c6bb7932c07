/* SPDX-License-Identifier: GPL-2.0 */
/* A probe for capture_options.probes, and the values of its hits. */
#pragma once

#include "daemon/probes/site.h"
#include "uapi/kstrobe_probe.h"

typedef struct probe {
	Site *site;
	char *name;	      /* site_describe()'s */
	gboolean is_optional; /* if the kernel cannot probe this place, the capture goes on without it */
	const char *remedy;   /* ends the notice that it was detached for its rate; or NULL */
	void *data;	      /* its maker's */
	/* The place is filled in. Its maker sets source, rate and pid, and adds flags, fetches and tests. */
	struct kstrobe_probe request;

	int index; /* the module's, once a capture has added it; else -1 */
} Probe;

/* It refuses a return probe on what has no return, and on Go. */
Probe *probe_create(Site *site, gboolean at_return, GError **error);
void probe_destroy(Probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_destroy)

/* An empty array that owns its probes. */
GPtrArray *probe_array_create(void);

/* Returns the fetch's index. There must be room. */
guint probe_add_fetch(Probe *probe, struct kstrobe_fetch fetch);

/* Of a return probe: why it must not be added, and what stays inexact, to follow its name. Each may be NULL. */
const char *probe_doubt(const Probe *probe);
const char *probe_caveat(const Probe *probe);

/* Whether it forgoes its site's exits, since a function in C may jump out of sight before it has the result. */
gboolean probe_risks_trampoline(const Probe *probe);

/* What ADD_PROBE takes, once all fetches are added. */
struct kstrobe_probe probe_request(const Probe *probe);

/* For ADD_EXIT, once the probe has been added. FALSE past the last. */
gboolean probe_exit_at(const Probe *probe, guint index, struct kstrobe_exit *request);

/* Sets the error for a probe that is in doubt, or that the module refused with @code, and returns FALSE. */
gboolean probe_refused(const Probe *probe, int code, GError **error);

/* Texts are untrusted, and point into the sample. */
struct probe_value {
	guint64 number;	  /* for a list, how many strings it has */
	const char *text; /* a string, or a list's first; else empty */
};

/* Fills in one for each fetch, by its index. FALSE if the sample has no values, as at a FLUSH; all are then empty. */
gboolean probe_read_values(const Probe *probe, const struct kstrobe_sample *sample,
			   struct probe_value values[static KSTROBE_MAX_FETCHES]);

/* The string of a list that follows @text. */
const char *probe_next_string(const char *text);
