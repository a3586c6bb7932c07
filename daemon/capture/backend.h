/* SPDX-License-Identifier: GPL-2.0 */
/* What capture.c shares with the two ways of getting samples, and with the side band. */
#pragma once

#include "daemon/capture/capture.h"

struct backend {
	const char *name;
	/* Starts sampling capture->events, sets capture->state, and adds feeds. destroy() follows even a failure. */
	gboolean (*start)(Capture *capture, GError **error);
	/* Before each drain. Takes in CPUs that have come online, and calls side_band_follow_cpu() for them. */
	void (*refresh)(Capture *capture);
	/* Optional. Returns whether it must be called again after a drain. */
	gboolean (*flush)(Capture *capture, gboolean is_last);
	void (*stats)(Capture *capture, guint event, struct kstrobe_stats *stats);
	/* Optional, as probes are. */
	void (*probe_stats)(Capture *capture, struct kstrobe_probe_stats *stats);
	void (*stop)(Capture *capture);
	void (*destroy)(Capture *capture);
};

struct capture {
	const struct capture_options *options; /* during the start */
	GArray *events;
	GPtrArray *probes;   /* or NULL */
	GPtrArray *attached; /* those that the module took, by its index */
	int cgroup_fds[KSTROBE_MAX_CGROUPS];
	guint cgroup_count;
	struct capture_handlers handlers;

	const struct backend *backend;
	void *state;
	Programs *programs; /* the backend's, or NULL */
	struct side_band *side_band;
	Processes *processes;
	GPtrArray *feeds;
	int epoll_fd;
};

extern const struct backend module_backend, perf_backend;

/* Has capture_wait() return whenever @fd's waiters are woken. */
void capture_watch(Capture *capture, int fd);
