// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/predicates.h"

#include <string.h>

gboolean predicates_add_test(Probe *probe, struct kstrobe_fetch fetch, struct kstrobe_test test)
{
	if (probe->request.test_count == KSTROBE_MAX_TESTS)
		return FALSE;
	fetch.flags |= KSTROBE_FETCH_UNRECORDED;
	test.fetch = probe_add_fetch(probe, fetch);
	probe->request.tests[probe->request.test_count++] = test;
	return TRUE;
}

static gboolean is_of_script(const ScriptNode *node, void *data G_GNUC_UNUSED)
{
	return node->kind == NODE_MAP || node->kind == NODE_VARIABLE ||
	       (node->kind == NODE_STR && node->count > 1 && node->children[1]->kind != NODE_NUMBER) ||
	       (node->kind == NODE_STR && node->count > 1 && !node->children[1]->number);
}

static gboolean add(const struct fetcher *fetcher, const ScriptNode *value, struct kstrobe_test test, Probe *probe)
{
	struct kstrobe_fetch fetch;

	return !script_node_any(value, is_of_script, NULL) && fetches_compile(fetcher, value, &fetch, NULL) &&
	       predicates_add_test(probe, fetch, test);
}

static enum script_operator mirror(enum script_operator sign)
{
	static const enum script_operator mirrored[] = { [OPERATOR_LESS] = OPERATOR_GREATER,
							 [OPERATOR_AT_MOST] = OPERATOR_AT_LEAST,
							 [OPERATOR_GREATER] = OPERATOR_LESS,
							 [OPERATOR_AT_LEAST] = OPERATOR_AT_MOST };

	return sign >= OPERATOR_LESS ? mirrored[sign] : sign;
}

static gboolean compile_comparison(const struct fetcher *fetcher, const ScriptNode *node, Probe *probe)
{
	gboolean is_swapped = node->children[0]->kind <= NODE_STRING || node->children[0]->kind == NODE_CPID;
	const ScriptNode *value = node->children[is_swapped], *bound = node->children[!is_swapped];
	enum script_operator sign = is_swapped ? mirror(node->sign) : node->sign;
	struct kstrobe_test test = { .type = sign == OPERATOR_AND ? KSTROBE_TEST_ANY_BIT : KSTROBE_TEST_EQUAL };
	guint64 number;

	if (sign == OPERATOR_UNEQUAL || sign == OPERATOR_GREATER || sign == OPERATOR_AT_LEAST)
		test.flags = KSTROBE_TEST_NOT;
	if (bound->kind == NODE_STRING)
		return g_strlcpy(test.text, bound->text, sizeof(test.text)) < sizeof(test.text) &&
		       add(fetcher, value, test, probe);
	if (!fetches_find_constant(fetcher, bound, &number, NULL))
		return FALSE;

	if (sign >= OPERATOR_LESS)
		test.type = node->works_signed ? KSTROBE_TEST_BELOW_SIGNED : KSTROBE_TEST_BELOW;
	if ((sign == OPERATOR_AT_MOST || sign == OPERATOR_GREATER) &&
	    number++ == (node->works_signed ? G_MAXINT64 : G_MAXUINT64))
		return FALSE;
	test.number = number;
	return add(fetcher, value, test, probe);
}

static gboolean compile(const struct fetcher *fetcher, const ScriptNode *node, Probe *probe)
{
	if (node->kind == NODE_BOTH) {
		gboolean has_first = compile(fetcher, node->children[0], probe);

		return compile(fetcher, node->children[1], probe) && has_first;
	}
	if (node->kind == NODE_BINARY && (node->sign >= OPERATOR_EQUAL || node->sign == OPERATOR_AND))
		return compile_comparison(fetcher, node, probe);
	return add(fetcher, node, (struct kstrobe_test){ .type = KSTROBE_TEST_EQUAL, .flags = KSTROBE_TEST_NOT },
		   probe);
}

static gboolean changes_a_map(const ScriptNode *node, void *data G_GNUC_UNUSED)
{
	return node->kind == NODE_UPDATE;
}

gboolean predicates_compile(const struct fetcher *fetcher, const ScriptNode *predicate, Probe *probe)
{
	return !predicate || (!script_node_any(predicate, changes_a_map, NULL) && compile(fetcher, predicate, probe));
}
