/* SPDX-License-Identifier: GPL-2.0 */
/* kstrobed's settings, which docs/config.md describes. Once loaded they never change, so threads may share them. */
#pragma once

#include "daemon/policy/scripts.h"
#include "daemon/policy/server_settings.h"
#include "daemon/policy/service.h"
#include "daemon/sampling_flags.h"

#define DEFAULT_CONFIG	   "/etc/kstrobe/kstrobed.yaml"
#define DEFAULT_SPOOL	   "/var/lib/kstrobe"
#define COUNTERS_AS_PROBED G_MAXUINT64
#define MAX_HOST_BYTES	   255
#define MAX_PRIORITY	   100
#define REQUEST_PRIORITY   50
#define ENDLESS_PRIORITY   55 /* of a profile without a pause, so that only root can make it give way */
#define SCHEDULE_HZ	   19 /* of a profile that names no rate */

/* How to sample: an entry of `profiles`, of a service's, or the run of a trigger. */
struct recipe {
	char *name;		       /* "cpu", or for a service's, "nginx/cpu" */
	char *place;		       /* for messages, as in "a.yaml:3: profiles.cpu" */
	const struct service *service; /* or NULL for the whole host */
	GStrv flags;		       /* of `kstrobe record` */
	char *script;		       /* the name that they give, or NULL */
	gboolean is_enabled;
	gboolean is_from_flags; /* the command line's, which no budget holds back */
	guint64 priority;
	guint64 duration_ns;
	guint64 every_ns;	   /* 0: without a pause */
	guint64 samples_per_hour;  /* if set, it decides that, and the rate */
	gboolean target_is_fleets; /* a collector set that, for all hosts together */
	GPtrArray *schemas;	   /* or NULL, as for all schemas here */
};

enum trigger_kind {
	TRIGGER_CPU,	  /* millionths of one CPU */
	TRIGGER_MEMORY,	  /* bytes */
	TRIGGER_PRESSURE, /* millionths of the time */
	TRIGGER_START,	  /* new processes */
};

struct trigger {
	struct recipe recipe;
	enum trigger_kind kind;
	const char *resource; /* of pressure: "cpu", "memory" or "io" */
	guint64 threshold;
	guint64 hold_ns, cool_down_ns;
};

typedef struct config {
	struct spool_settings {
		char *folder;
		guint64 max_bytes, max_age_ns, rotate_ns, bytes_per_second;
	} spool;
	struct {
		guint64 bytes_per_second;
	} stream;
	struct server_settings collector, otlp, pyroscope;
	struct {
		char *folder, *group;
		gid_t gid;
	} control;
	struct {
		char *listen;
	} metrics;
	struct {
		guint64 cpu_ppm, window_ns, memory_bytes, duration_ns, runs, queue, counters;
	} budget;
	struct {
		guint64 interval_ns;
	} tuning;
	struct {
		char *source;
	} capture;
	GPtrArray *schemas;
	GPtrArray *services, *recipes, *triggers;
	GPtrArray *scripts; /* the host's own, and then the collector's */
	char *host;	    /* in place of the kernel's name for it, or NULL */
	GPtrArray *files;   /* the paths that were read */

	/* What it was made of. */
	GBytes *handout;   /* the collector's config, or NULL */
	GPtrArray *layers; /* of Node: the files and the command line */
	GPtrArray *own_scripts;
	GStrv flags;
} Config;

/* What the command line says. */
struct config_origin {
	const char *path;     /* NULL for DEFAULT_CONFIG, which may be missing */
	GPtrArray *overrides; /* of Node, or NULL */
	GStrv flags;	      /* to sample with, in place of all profiles; or NULL */
};

/* The defaults, the file, those in conf.d beside it, and the command line, each over the last. */
Config *config_load(const struct config_origin *origin, GError **error);

/*
 * @base's own layers, as they were when it was loaded, over @handout in place of any that it had. Either may be NULL.
 * The handout is left out if those layers take none.
 */
Config *config_with_handout(const Config *base, GBytes *handout, GError **error);

Config *config_ref(Config *config);
void config_unref(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_unref)

/* The label `host`. */
const char *config_host_name(const Config *config);

/* Each is NULL if there is none. */
const struct service *config_find_service(const Config *config, const char *name);
const struct recipe *config_find_recipe(const Config *config, const char *name);

/* Whether @service has its own profile in place of the host's @name. */
gboolean config_is_overridden(const Config *config, const char *name, const struct service *service);
