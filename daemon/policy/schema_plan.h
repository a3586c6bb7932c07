/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which of the config's schemas apply to what, in their order: the host's, each service's, and then the run's. The
 * daemon keeps a copy in the spool, so that a reader can treat a raw batch as the daemon is going to. For any thread.
 */
#pragma once

#include "daemon/policy/config.h"

typedef struct schema_plan SchemaPlan;

/* @config must outlast it. */
SchemaPlan *schema_plan_create(const Config *config);
void schema_plan_destroy(SchemaPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchemaPlan, schema_plan_destroy)

/* @folder is the spool. An empty plan has no file there. */
gboolean schema_plan_save(const SchemaPlan *plan, const char *folder, GError **error);
SchemaPlan *schema_plan_load(const char *folder, GError **error);

/* A schema that fails becomes a notice in the batch. */
void schema_plan_apply(const SchemaPlan *plan, Profile *batch);

/* For a sum of batches, since a single one may well lack a label that is spelt right. */
void schema_plan_note_unknown_keys(const SchemaPlan *plan, Profile *sum);
