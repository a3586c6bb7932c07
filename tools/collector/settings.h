/* SPDX-License-Identifier: GPL-2.0 */
/* The collector's config. It never changes once it is loaded. docs/collector.md lists its keys. */
#pragma once

#include "daemon/policy/document.h"
#include "tools/collector/store/store.h"
#include "tools/server/access.h"

#define DEFAULT_SETTINGS "/etc/kstrobe/collector.yaml"
#define DEFAULT_LISTEN	 "127.0.0.1:7470"
#define DEFAULT_STORE	 "/var/lib/kstrobe-collector"

typedef struct settings {
	Node *top; /* in which the collector's parts find their own sections */

	struct {
		char *listen, *certificate, *key;
	} server;
	char *token_files[RIGHT_COUNT], *tokens[RIGHT_COUNT];
	struct store_settings store;
	struct {
		guint64 raw_ns, hourly_ns;
	} retention;
	GPtrArray *schemas; /* or NULL */
} Settings;

/* Without a @path, it is the default file if there is one. @overrides are nodes. */
Settings *settings_load(const char *path, const GPtrArray *overrides, GError **error);
void settings_destroy(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_destroy)
