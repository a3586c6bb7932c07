/* SPDX-License-Identifier: GPL-2.0 */
/* The config's section `alerts`. docs/diff.md lists its keys. */
#pragma once

#include "daemon/policy/document.h"
#include "tools/server/request.h"

struct rule {
	const Node *map; /* its key is the rule's name */
	char *service, *binary, *url, *ca_file;
	guint64 wait_ns;
};

/* Of struct rule. @map may be NULL, and must outlast them. */
GPtrArray *rules_read(const Node *map, GError **error);

/* Adds the parameters of /v1/diff that are the same for all of the rule's comparisons. */
void rule_add_parameters(const struct rule *rule, Request *request);

/* The condition that @key equals @value, whatever signs that has. */
char *rule_condition(const char *key, const char *value);
