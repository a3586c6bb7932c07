/* SPDX-License-Identifier: GPL-2.0 */
/* YAML as a tree whose nodes know where they were written, so that several files can be laid over each other. */
#pragma once

#include <glib.h>

#define DOCUMENT_MAX_DEPTH     16
#define DOCUMENT_MAX_KEYS      4096 /* of one mapping */
#define DOCUMENT_MAX_KEY_BYTES 128
#define DOCUMENT_MAX_NODES     65536 /* of one text */

enum node_kind {
	NODE_EMPTY, /* a key with nothing after it, or YAML's null */
	NODE_TEXT,
	NODE_LIST,
	NODE_MAP,
};

typedef struct node {
	enum node_kind kind;
	char *key;     /* NULL in a list, and at the top */
	char *text;    /* empty unless it is a text */
	char *name;    /* for messages, as in "a.yaml:3: spool.size" */
	char *folder;  /* of its file, or NULL */
	guint mapping; /* the same for the keys that were written together */
	GPtrArray *children;
	/* Only of a collector's config, which may open no file here: the texts of those that it names, by name. */
	GHashTable *enclosures;
} Node;

/* Both give a mapping. @path names the text in messages. */
Node *document_parse(const char *path, const char *text, GError **error);
Node *document_read(const char *path, GError **error);

/* A mapping in which "@section.@key" is @text, as said by @flag. */
Node *document_of_flag(const char *flag, const char *section, const char *key, const char *text);

Node *node_copy(const Node *node);
void node_destroy(Node *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, node_destroy)

/* Mappings are merged, and all else is replaced. What comes from @upper then comes last. Fails for too many keys. */
gboolean node_overlay(Node *lower, const Node *upper, GError **error);

/* Keys are equal whatever their letter case, and _ is -. */
gboolean node_keys_equal(const char *a, const char *b);

/* NULL if there is none, or @map is NULL. */
Node *node_find(const Node *map, const char *key);

/* Sets a usage error that names the file, the line and the key, and returns FALSE. */
gboolean node_fail(const Node *node, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
