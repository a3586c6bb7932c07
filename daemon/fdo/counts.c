// SPDX-License-Identifier: GPL-2.0
#include "daemon/fdo/counts.h"

#include <math.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
/* LLVM adds many of them up in 64 bits. */
#define MAX_TIMES 1e15

Counts *counts_create(void)
{
	return g_memdup2(&(Counts){ intern_create(), intern_create(), g_array_new(FALSE, TRUE, sizeof(double)) },
			 sizeof(Counts));
}

void counts_destroy(Counts *counts)
{
	intern_destroy(counts->contexts);
	intern_destroy(counts->stretches);
	g_array_unref(counts->times);
	g_free(counts);
}

guint32 counts_add_context(Counts *counts, guint32 outer, guint64 return_address)
{
	return intern_add(counts->contexts, &(struct context){ return_address, outer }, sizeof(struct context));
}

const struct context *counts_context(const Counts *counts, guint32 id)
{
	return intern_key(counts->contexts, id, NULL);
}

void counts_add(Counts *counts, struct stretch stretch, double times)
{
	guint32 id = intern_add(counts->stretches, &stretch, sizeof(stretch));

	g_array_set_size(counts->times, intern_count(counts->stretches));
	g_array_index(counts->times, double, id - 1) += times;
}

static guint64 joint_of(const struct stretch *stretch)
{
	return stretch->kind == STRETCH_RUN ? stretch->to : stretch->from;
}

static int compare_stretches(const void *a, const void *b)
{
	const struct stretch *left = a, *right = b;

	return ORDER(left->context, right->context) ?: ORDER(joint_of(left), joint_of(right)) ?: ORDER(left->kind, right->kind) ?: ORDER(left->from, right->from) ?: ORDER(left->to, right->to);
}

GArray *counts_list(const Counts *counts)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct count));

	for (guint32 id = 1; id <= counts->times->len; id++) {
		struct count count = { *(const struct stretch *)intern_key(counts->stretches, id, NULL),
				       llround(MIN(g_array_index(counts->times, double, id - 1), MAX_TIMES)) };

		if (count.times)
			g_array_append_val(list, count);
	}
	g_array_sort(list, compare_stretches);
	return list;
}
