/* SPDX-License-Identifier: GPL-2.0 */
/* Rules that tag stacks and frames, and remove, fold or rename frames. docs/schemas.md defines the language. */
#pragma once

#include "lib/profile.h"
#include "lib/query/query.h"

#define SCHEMA_MAX_RULES 256

enum rule_action {
	RULE_TAG,
	RULE_REMOVE,
	RULE_FOLD,
	RULE_RENAME,
};

/* Which frame a condition is about. */
enum rule_role {
	ROLE_SELF,
	ROLE_CALLER,
	ROLE_ANY_CALLER,
	ROLE_CALLEE,
	ROLE_ANY_CALLEE,
	ROLE_COUNT
};

struct schema_rule {
	enum rule_action action;
	char *key;		   /* of a tag */
	char *place_key;	   /* KEY.at, if the tag is of a frame */
	char *text;		   /* a tag's value, or the new name */
	Query *frames[ROLE_COUNT]; /* each a frame(), or NULL; none at all where a whole stack is tagged */
	Query *where;		   /* or NULL */
};

/* It never changes, so threads may share it. */
typedef struct schema {
	char *name, *text; /* what it was parsed from */
	GArray *rules;
} Schema;

/* Messages call @text by @name. */
Schema *schema_parse(const char *name, const char *text, GError **error);

/* One that kstrobe ships, by its name, or else a file. A relative path counts from @folder, unless that is NULL. */
Schema *schema_load(const char *name, const char *folder, GError **error);

/* One that kstrobe ships, by its name, or else its rules themselves. No file is read. */
Schema *schema_load_inline(const char *text, GError **error);

gboolean schema_is_shipped(const char *name);
GStrv schema_list_shipped(void);

void schema_destroy(Schema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schema, schema_destroy)

/* Changes the samples whose label `service` is @service, or all if that is NULL. A failure changes none. */
gboolean schema_apply(const Schema *schema, Profile *profile, const char *service, GError **error);

/* Adds a notice for each `where` that tests a label which no sample has, or tests one as it cannot be. */
void schema_note_unknown_keys(const Schema *schema, Profile *profile);
