/* SPDX-License-Identifier: GPL-2.0 */
/* The symbol service, as the rest of the collector sees it. docs/symbol-service.md describes it. For any thread. */
#pragma once

#include "daemon/annotate/materials.h"

typedef struct symbols Symbols;
struct collector;
struct settings;

/* Reads the section `symbols`. */
Symbols *symbols_create(const struct settings *settings, GError **error);

/* Once the collector has its store. Its chores must end before symbols_destroy(). */
void symbols_start(Symbols *symbols, struct collector *collector);
void symbols_destroy(Symbols *symbols);

/*
 * Names the locations that have no name, and adds lines to those with only their symbol's name. It notes the binaries
 * as sampled, and adds a notice of those that lack symbols. With no such location, it does not touch the store.
 */
gboolean symbols_name(Symbols *symbols, Profile *profile, GError **error);

/* The code and the sources that it has, or can get. */
Materials *symbols_open_materials(Symbols *symbols);
