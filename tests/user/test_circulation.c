// SPDX-License-Identifier: GPL-2.0
/* The solver behind `kstrobe fdo`, on random graphs. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/fdo/circulation.h"

#define NODES  12
#define CYCLES 8
#define GRAPHS 200

/* An arc for each pair of nodes. The true flow is a sum of random cycles. */
static void make_graph(GRand *dice, struct arc *arcs, double *truth)
{
	for (guint i = 0; i < NODES * NODES; i++) {
		arcs[i] = (struct arc){ i / NODES, i % NODES, g_rand_int_range(dice, 1, 30), 0, 0 };
		truth[i] = 0;
	}
	for (guint cycle = 0; cycle < CYCLES; cycle++) {
		double flow = g_rand_double_range(dice, 1, 100);
		guint first = g_rand_int_range(dice, 0, NODES), at = first;

		do {
			guint next = g_rand_int_range(dice, 0, NODES);

			truth[at * NODES + next] += flow;
			at = next;
		} while (at != first);
	}
}

static double cost_of(const struct arc *arc, double flow)
{
	return arc->length * flow - (arc->samples > 0 ? arc->samples * log(flow) : 0);
}

static void exact_samples_give_the_true_flow(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	struct arc arcs[NODES * NODES];
	double truth[NODES * NODES];

	for (guint graph = 0; graph < GRAPHS; graph++) {
		make_graph(dice, arcs, truth);
		for (guint i = 0; i < G_N_ELEMENTS(arcs); i++)
			arcs[i].samples = truth[i] * arcs[i].length;
		circulation_solve(arcs, G_N_ELEMENTS(arcs), NODES);
		for (guint i = 0; i < G_N_ELEMENTS(arcs); i++)
			assert_float_equal(arcs[i].flow, truth[i], 0.1);
	}
}

static void noisy_samples_give_a_whole_flow_that_is_likelier_than_the_truth(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(2);
	struct arc arcs[NODES * NODES];
	double truth[NODES * NODES];

	for (guint graph = 0; graph < GRAPHS; graph++) {
		double excess[NODES] = {}, gain = 0;

		make_graph(dice, arcs, truth);
		for (guint i = 0; i < G_N_ELEMENTS(arcs); i++)
			arcs[i].samples = truth[i] * arcs[i].length * g_rand_int_range(dice, 0, 3);
		circulation_solve(arcs, G_N_ELEMENTS(arcs), NODES);

		for (guint i = 0; i < G_N_ELEMENTS(arcs); i++) {
			assert_true(arcs[i].flow >= 0);
			excess[arcs[i].from] -= arcs[i].flow;
			excess[arcs[i].to] += arcs[i].flow;
			gain += cost_of(&arcs[i], truth[i]) - cost_of(&arcs[i], arcs[i].flow);
		}
		for (guint node = 0; node < NODES; node++)
			assert_float_equal(excess[node], 0, 0);
		assert_true(gain >= -0.01);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exact_samples_give_the_true_flow),
		cmocka_unit_test(noisy_samples_give_a_whole_flow_that_is_likelier_than_the_truth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
