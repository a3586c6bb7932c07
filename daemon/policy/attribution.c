// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/attribution.h"

#include <string.h>

#include "lib/snapshots.h"
#include "lib/sum.h"
#include "lib/view.h"

#define LEFT_OUT G_MAXUINT32

/* Many label sets differ only in their threads, so @known remembers each answer. */
static const struct service *find_service(const Config *config, const Profile *batch, guint32 label_set,
					  GHashTable *known)
{
	struct service_cgroup cgroup = { .path = profile_label_text(batch, label_set, LABEL_CGROUP) };
	const char *executable = profile_label_text(batch, label_set, LABEL_EXECUTABLE);
	g_autofree char *key = g_strdup_printf("%zu %s%s", strlen(executable), executable, cgroup.path);
	void *found = NULL;

	if (g_hash_table_lookup_extended(known, key, NULL, &found))
		return found;
	for (guint i = 0; !found && i < config->services->len; i++) {
		struct service *service = config->services->pdata[i];

		if (service_has_executable(service, executable) || service_has_cgroup(service, &cgroup))
			found = service;
	}
	cgroup_owners_deinit(&cgroup.owners);
	g_hash_table_insert(known, g_steal_pointer(&key), found);
	return found;
}

/* A service that the config lacks is known by the label that its samples have anyway. */
static gboolean belongs_to_run(const Config *config, const struct provenance *provenance, const struct service *service,
			       const char *label)
{
	if (provenance->service && !service && !config_find_service(config, provenance->service))
		return g_str_equal(label, provenance->service);
	if (provenance->service)
		return service && g_str_equal(service->name, provenance->service);
	return !service || !g_str_equal(provenance->started_by, STARTED_BY_SCHEDULE) ||
	       !config_is_overridden(config, provenance->name, service);
}

static guint32 set_text(Profile *batch, guint32 label_set, const char *key, const char *text)
{
	struct label label = { profile_add_string(batch, key), profile_add_string(batch, text), 0 };

	return profile_change_label(batch, label_set, label.key, &label);
}

/* What becomes of each label set, by its id. */
static guint32 *attribute_label_sets(const Config *config, const struct provenance *provenance, Profile *batch)
{
	guint32 count = intern_count(batch->label_sets), *outcomes = g_new0(guint32, count + 1);
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint32 id = 0; id <= count; id++) {
		const struct service *service = find_service(config, batch, id, known);

		if (!belongs_to_run(config, provenance, service, profile_label_text(batch, id, LABEL_SERVICE)))
			outcomes[id] = LEFT_OUT;
		else
			outcomes[id] = service ? set_text(batch, id, LABEL_SERVICE, service->name) : id;
	}
	return outcomes;
}

static guint64 scaled(guint64 weight, double scale)
{
	return scale == 1 ? weight : (guint64)MIN((double)weight * scale + 0.5, (double)SUM_MAX / 2);
}

static void attribute_series(struct series *series, const guint32 *label_sets, const struct provenance *of_run)
{
	g_autoptr(GArray) entries = series_take_entries(series);
	/* A snapshot stands for no time. */
	const struct provenance *provenance =
		snapshots_are_event(series->event) ? &(struct provenance){ .scale = 1 } : of_run;
	struct amount kept = {};

	for (guint i = 0; i < entries->len; i++) {
		struct entry entry = g_array_index(entries, struct entry, i);

		entry.label_set = label_sets[entry.label_set];
		if (entry.label_set == LEFT_OUT)
			continue;
		amount_add(&kept, (struct amount){ entry.weight, entry.samples });
		entry.weight = scaled(entry.weight, provenance->scale);
		series_add_entry(series, entry);
	}
	for (guint i = 0; i < series->losses->len; i++)
		g_array_index(series->losses, struct loss, i).weight =
			scaled(g_array_index(series->losses, struct loss, i).weight, provenance->scale);
	series_add_loss(series, "not_run", scaled(kept.samples, provenance->missed_runs),
			scaled(kept.weight, provenance->missed_scale));
}

void attribution_apply(const Config *config, const struct provenance *provenance, Profile *batch)
{
	gboolean changes_samples = config->services->len || provenance->service || provenance->scale != 1;
	g_autofree guint32 *label_sets = changes_samples ? attribute_label_sets(config, provenance, batch) : NULL;

	for (guint i = 0; label_sets && i < batch->series->len; i++)
		attribute_series(batch->series->pdata[i], label_sets, provenance);
	batch->labels = set_text(batch, batch->labels, LABEL_RUN, provenance->name);
	batch->labels = set_text(batch, batch->labels, LABEL_STARTED_BY, provenance->started_by);
	if (config->host)
		batch->labels = set_text(batch, batch->labels, LABEL_HOST, config->host);
}
