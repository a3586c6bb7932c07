// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/schema_plan.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <jansson.h>

#include "lib/error.h"
#include "lib/schema/schema.h"

#define PLAN_FILE    "schemas.json"
#define PLAN_VERSION 1

struct step {
	const Schema *schema;
	const char *service, *run; /* NULL for any */
};

struct schema_plan {
	GArray *steps;
	/* What the steps of a loaded plan point into. */
	GPtrArray *schemas;
	json_t *file;
};

static SchemaPlan *create_empty(void)
{
	SchemaPlan *plan = g_new(SchemaPlan, 1);

	*plan = (SchemaPlan){ .steps = g_array_new(FALSE, FALSE, sizeof(struct step)),
			      .schemas = g_ptr_array_new_with_free_func((GDestroyNotify)schema_destroy) };
	return plan;
}

static void add_steps(SchemaPlan *plan, const GPtrArray *schemas, const char *service, const char *run)
{
	for (guint i = 0; schemas && i < schemas->len; i++)
		g_array_append_vals(plan->steps, &(struct step){ schemas->pdata[i], service, run }, 1);
}

/* A trigger begins with its recipe. */
static void add_recipes(SchemaPlan *plan, const GPtrArray *recipes)
{
	for (guint i = 0; i < recipes->len; i++) {
		const struct recipe *recipe = recipes->pdata[i];

		add_steps(plan, recipe->schemas, NULL, recipe->name);
	}
}

SchemaPlan *schema_plan_create(const Config *config)
{
	SchemaPlan *plan = create_empty();

	add_steps(plan, config->schemas, NULL, NULL);
	for (guint i = 0; i < config->services->len; i++) {
		const struct service *service = config->services->pdata[i];

		add_steps(plan, service->schemas, service->name, NULL);
	}
	add_recipes(plan, config->recipes);
	add_recipes(plan, config->triggers);
	return plan;
}

void schema_plan_destroy(SchemaPlan *plan)
{
	g_array_unref(plan->steps);
	g_ptr_array_unref(plan->schemas);
	json_decref(plan->file);
	g_free(plan);
}

gboolean schema_plan_save(const SchemaPlan *plan, const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, PLAN_FILE, NULL), *text = NULL;
	json_t *steps = json_array();
	json_auto_t *file = json_pack("{si so}", "version", PLAN_VERSION, "schemas", steps);

	if (!plan->steps->len)
		return !g_unlink(path) || errno == ENOENT || error_errno(error, "cannot delete %s", path);

	for (guint i = 0; i < plan->steps->len; i++) {
		const struct step *step = &g_array_index(plan->steps, struct step, i);
		g_autofree char *name = g_utf8_make_valid(step->schema->name, -1);

		json_array_append_new(steps, json_pack("{ss ss* ss* ss}", "name", name, "service", step->service, "run",
						       step->run, "text", step->schema->text));
	}
	text = json_dumps(file, JSON_INDENT(2));
	return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

static gboolean read_step(SchemaPlan *plan, json_t *object, const char *path, GError **error)
{
	struct step step = {};
	const char *name, *text;

	if (json_unpack(object, "{ss s?s s?s ss}", "name", &name, "service", &step.service, "run", &step.run, "text",
			&text))
		return error_failed(error, "%s is damaged", path);
	step.schema = schema_parse(name, text, error);
	if (!step.schema)
		return FALSE;
	g_ptr_array_add(plan->schemas, (void *)step.schema);
	g_array_append_val(plan->steps, step);
	return TRUE;
}

SchemaPlan *schema_plan_load(const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, PLAN_FILE, NULL);
	g_autoptr(SchemaPlan) plan = create_empty();
	const json_t *steps;
	json_error_t fault;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&plan);

	plan->file = json_load_file(path, 0, &fault);
	steps = json_object_get(plan->file, "schemas");
	if (json_integer_value(json_object_get(plan->file, "version")) != PLAN_VERSION || !json_is_array(steps)) {
		error_failed(error, "cannot read %s: %s", path,
			     plan->file ? "it is damaged, or from a later kstrobed" : fault.text);
		return NULL;
	}
	for (gsize i = 0; i < json_array_size(steps); i++)
		if (!read_step(plan, json_array_get(steps, i), path, error))
			return NULL;
	return g_steal_pointer(&plan);
}

static gboolean may_have(const Profile *profile, const char *name)
{
	return !name || profile_find_string(profile, name);
}

void schema_plan_apply(const SchemaPlan *plan, Profile *batch)
{
	const char *run = profile_label_text(batch, 0, LABEL_RUN);

	for (guint i = 0; i < plan->steps->len; i++) {
		const struct step *step = &g_array_index(plan->steps, struct step, i);
		g_autoptr(GError) error = NULL;

		if (may_have(batch, step->service) && (!step->run || g_str_equal(step->run, run)) &&
		    !schema_apply(step->schema, batch, step->service, &error))
			profile_add_notice(batch, error->message);
	}
}

void schema_plan_note_unknown_keys(const SchemaPlan *plan, Profile *sum)
{
	for (guint i = 0; i < plan->steps->len; i++) {
		const struct step *step = &g_array_index(plan->steps, struct step, i);

		if (may_have(sum, step->service) && may_have(sum, step->run))
			schema_note_unknown_keys(step->schema, sum);
	}
}
