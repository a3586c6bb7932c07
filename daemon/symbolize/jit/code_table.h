/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one process has had at each address, and when. Later code covers earlier code. One thread may change a table
 * while others look things up.
 */
#pragma once

#include <glib.h>

#define CODE_MAX_SIZE	    ((guint64)1 << 32)
#define CODE_MAX_NAME_BYTES 4096 /* a longer name is cut */

/* Past either limit, a table that grows forgets its older half. */
#define CODE_MAX_TABLE_BYTES ((gsize)32 << 20)
#define CODE_MAX_TOTAL_BYTES ((gsize)256 << 20)

/* From one time up to, but without, another. */
struct time_span {
	guint64 from_ns, until_ns;
};

/* It holds up to the next one's offset. */
struct code_line {
	guint32 offset;
	guint32 number; /* 0 if there is none */
	const char *file;
};

struct code_report {
	guint64 start, size;
	/* The code came at some moment of this span. Unless that is empty, it may have run before it was reported. */
	struct time_span came;
	const char *name;
	const struct code_line *lines; /* in order of offset */
	guint line_count;
};

typedef struct code_name {
	char *name;
	char *file; /* NULL if it has no line */
	guint32 line;
} CodeName;

typedef struct code_table CodeTable;

CodeTable *code_table_create(void);
void code_table_destroy(CodeTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeTable, code_table_destroy)

/* FALSE if it is no range of addresses, or has no name. Code of no size is fine, and is left out. */
gboolean code_table_add(CodeTable *table, const struct code_report *report);
void code_table_move(CodeTable *table, guint64 from, guint64 to, struct time_span when);

/* All code was gone by @time_ns, except that which is reported again before the next call. */
void code_table_retire(CodeTable *table, guint64 time_ns);

/* Nothing before @time_ns will be looked up again. */
void code_table_allow_forgetting(CodeTable *table, guint64 time_ns);

gboolean code_table_has_overflowed(CodeTable *table);

enum code_finding {
	CODE_UNLISTED,
	CODE_IN_DOUBT, /* it was being replaced at about that time */
	CODE_NAMED,
};

/* Narrows @valid to times at which the answer is the same. */
enum code_finding code_table_find(CodeTable *table, guint64 address, guint64 time_ns, CodeName *name,
				  struct time_span *valid);

void code_name_deinit(CodeName *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CodeName, code_name_deinit)
