// SPDX-License-Identifier: GPL-2.0
/*
 * A map may be read above the line that gives it a type. So the script is gone through until nothing more is learnt,
 * and then once more, when whatever is still unknown is a mistake.
 */
#include "lib/script/check.h"

#include "lib/script/builtin.h"
#include "lib/script/format.h"

#define MAX_PASSES 16

struct checker {
	Script *script;
	ScriptAction *action;
	struct script_fields fields;
	gboolean is_last_pass, has_learnt;
	guint loops;
	GError **error;
};

#define refuse(checker, node, ...) script_refuse((checker)->script, (node)->place, (checker)->error, __VA_ARGS__)

static const char *const kind_names[] = {
	[KIND_UNKNOWN] = "unknown", [KIND_NONE] = "no value", [KIND_NUMBER] = "a number",
	[KIND_STRING] = "a string", [KIND_STACK] = "a stack",
};

static gboolean check(struct checker *checker, ScriptNode *node);

static gboolean check_value(struct checker *checker, ScriptNode *node)
{
	return check(checker, node) &&
	       (node->type.kind != KIND_NONE || refuse(checker, node, "%s() has no value", node->text));
}

static gboolean is_of(struct checker *checker, const ScriptNode *node, enum script_kind kind)
{
	return node->type.kind == kind || node->type.kind == KIND_UNKNOWN ||
	       refuse(checker, node, "expected %s, and this is %s", kind_names[kind], kind_names[node->type.kind]);
}

static gboolean check_number(struct checker *checker, ScriptNode *node)
{
	return check_value(checker, node) && is_of(checker, node, KIND_NUMBER);
}

/* What is stored first settles the type of a variable, a map or a key. */
static gboolean unify(struct checker *checker, struct script_type *known, const ScriptNode *value)
{
	if (value->type.kind == KIND_UNKNOWN)
		return TRUE;
	if (known->kind == KIND_UNKNOWN) {
		*known = value->type;
		checker->has_learnt = TRUE;
	}
	checker->has_learnt |= value->type.is_foreign && !known->is_foreign;
	known->is_foreign |= value->type.is_foreign;
	return known->kind == value->type.kind ||
	       refuse(checker, value, "this is %s, where the script has %s elsewhere", kind_names[value->type.kind],
		      kind_names[known->kind]);
}

static gboolean check_keys(struct checker *checker, ScriptNode *node)
{
	struct script_map *map = script_map_of(checker->script, node);

	if (node->count > SCRIPT_MAX_KEYS)
		return refuse(checker, node, "a map may have %d keys", SCRIPT_MAX_KEYS);
	if (map->key_count < 0)
		map->key_count = node->count;
	if (map->key_count != (gint)node->count)
		return refuse(checker, node, "%s has %u keys here and %d elsewhere", map->name, node->count,
			      map->key_count);

	for (guint i = 0; i < node->count; i++)
		if (!check_value(checker, node->children[i]) || !unify(checker, &map->keys[i], node->children[i]))
			return FALSE;
	return TRUE;
}

static gboolean is_assigned(struct checker *checker, const ScriptNode *node)
{
	const struct script_map *map = script_map_of(checker->script, node);

	return map->type.kind != KIND_UNKNOWN || !checker->is_last_pass ||
	       refuse(checker, node, "%s is never given a value", map->name);
}

static gboolean check_read(struct checker *checker, ScriptNode *node)
{
	const struct script_map *map;

	if (node->kind == NODE_VARIABLE) {
		const struct script_variable *variable = script_variable_of(checker->action, node);

		node->type = variable->type;
		return (variable->assignments && (node->type.kind != KIND_UNKNOWN || !checker->is_last_pass)) ||
		       refuse(checker, node, "%s has no value yet", variable->name);
	}

	map = script_map_of(checker->script, node);
	node->type = map->type;
	if (map->aggregation >= NODE_STATS)
		return refuse(checker, node, "%s holds more than one number; print(%s) shows it", map->name, map->name);
	return check_keys(checker, node) && is_assigned(checker, node);
}

static gboolean check_buckets(struct checker *checker, struct script_map *map, const ScriptNode *call)
{
	gint64 low = call->children[1]->number, high = call->children[2]->number, step = call->children[3]->number;

	if (low < 0 || high <= low || step <= 0 || step > high - low)
		return refuse(checker, call, "lhist() needs 0 <= MIN < MAX, and a STEP that fits between them");
	if ((high - low) / step > SCRIPT_MAX_BUCKETS)
		return refuse(checker, call, "lhist() may have %d buckets; take a larger STEP", SCRIPT_MAX_BUCKETS);
	if (map->step && (map->low != low || map->high != high || map->step != step))
		return refuse(checker, call, "%s has other buckets elsewhere", map->name);
	map->low = low;
	map->high = high;
	map->step = step;
	return TRUE;
}

static gboolean check_arguments(struct checker *checker, ScriptNode *call);

static gboolean check_store(struct checker *checker, ScriptNode *target, const ScriptNode *value)
{
	enum script_node_kind aggregation = script_node_aggregates(value) ? value->kind : NODE_ASSIGN;
	struct script_map *map;

	if (target->kind == NODE_VARIABLE) {
		struct script_variable *variable = script_variable_of(checker->action, target);

		variable->assignments++;
		variable->value = value;
		return unify(checker, &variable->type, value);
	}

	map = script_map_of(checker->script, target);
	if (map->type.kind != KIND_UNKNOWN && map->aggregation != aggregation)
		return refuse(checker, value, "%s is filled in another way elsewhere", map->name);
	map->aggregation = aggregation;
	return check_keys(checker, target) && unify(checker, &map->type, value) &&
	       (aggregation != NODE_LHIST || check_buckets(checker, map, value));
}

static gboolean check_assignment(struct checker *checker, ScriptNode *target, ScriptNode *value)
{
	if (target->kind != NODE_MAP || !script_node_aggregates(value))
		return check_value(checker, value) && check_store(checker, target, value);

	if (!check_arguments(checker, value))
		return FALSE;
	value->type =
		(struct script_type){ KIND_NUMBER, .is_signed = value->count && value->children[0]->type.is_signed };
	return check_store(checker, target, value);
}

static gboolean works_signed(enum script_operator sign, const ScriptNode *left, const ScriptNode *right)
{
	gboolean left_is = left->type.is_signed || left->type.kind == KIND_UNKNOWN;

	return left_is && (sign == OPERATOR_LEFT || sign == OPERATOR_RIGHT || right->type.is_signed ||
			   right->type.kind == KIND_UNKNOWN);
}

static gboolean check_update(struct checker *checker, ScriptNode *node)
{
	ScriptNode *target = node->children[0];

	if (!check_number(checker, node->children[1]))
		return FALSE;
	target->type = target->kind == NODE_MAP ? script_map_of(checker->script, target)->type
						: script_variable_of(checker->action, target)->type;
	if (target->kind == NODE_VARIABLE && !check_read(checker, target))
		return FALSE;
	if (target->type.pointee_bytes)
		return refuse(checker, node, "a pointer cannot be changed in place");

	node->works_signed = works_signed(node->sign, target, node->children[1]);
	node->type = (struct script_type){ KIND_NUMBER, .is_signed = node->works_signed };
	return check_store(checker, target, node);
}

static gboolean check_binary(struct checker *checker, ScriptNode *node)
{
	ScriptNode *left = node->children[0], *right = node->children[1];
	gboolean moves = node->sign == OPERATOR_ADD || node->sign == OPERATOR_SUBTRACT;
	gboolean tests_equality = node->sign == OPERATOR_EQUAL || node->sign == OPERATOR_UNEQUAL;

	if (!check_value(checker, left) || !check_value(checker, right))
		return FALSE;

	node->works_signed = works_signed(node->sign, left, right);
	node->type = (struct script_type){ KIND_NUMBER, .is_signed = node->works_signed };
	node->number = 1;
	if (moves && left->type.pointee_bytes && !right->type.pointee_bytes) {
		node->type = left->type;
		node->number = left->type.pointee_bytes;
	}
	if (tests_equality && (left->type.kind == KIND_STRING || right->type.kind == KIND_STRING))
		return is_of(checker, left, KIND_STRING) && is_of(checker, right, KIND_STRING);
	return is_of(checker, left, KIND_NUMBER) && is_of(checker, right, KIND_NUMBER);
}

static gboolean check_choice(struct checker *checker, ScriptNode *node)
{
	ScriptNode *first = node->children[1], *second = node->children[2];

	if (!check_number(checker, node->children[0]) || !check(checker, first) || !check(checker, second))
		return FALSE;
	node->text = first->text;
	node->type = first->type.kind == KIND_UNKNOWN ? second->type : first->type;
	node->type.is_foreign |= second->type.is_foreign;
	return is_of(checker, second, node->type.kind);
}

static gboolean check_argument(struct checker *checker, const ScriptNode *call, ScriptNode *node, char letter)
{
	if (letter == 'm' || (call->kind == NODE_PRINT && node->kind == NODE_MAP && !node->count && letter == 'v'))
		return node->kind == NODE_MAP && !node->count
			       ? is_assigned(checker, node)
			       : refuse(checker, node, "%s() takes a whole map, with no keys", call->text);
	if (letter == 'e')
		return node->kind == NODE_MAP ? check_keys(checker, node) && is_assigned(checker, node)
					      : refuse(checker, node, "this is written delete(@MAP[KEY])");

	if (!check_value(checker, node))
		return FALSE;
	if (letter == 'N' && node->kind != NODE_NUMBER)
		return refuse(checker, node, "%s() needs a constant number here", call->text);
	if (letter == 'S' && node->kind != NODE_STRING)
		return refuse(checker, node, "%s() needs a string in quotes here", call->text);
	return (letter != 'n' && letter != 's') || is_of(checker, node, letter == 'n' ? KIND_NUMBER : KIND_STRING);
}

static gboolean check_arguments(struct checker *checker, ScriptNode *call)
{
	const struct script_builtin *builtin = script_builtin_of(call->kind);

	for (guint i = 0; i < call->count; i++)
		if (!check_argument(checker, call, call->children[i], script_builtin_letter(builtin, i)))
			return FALSE;
	return TRUE;
}

static gboolean check_printf(struct checker *checker, ScriptNode *call)
{
	g_autoptr(GError) fault = NULL;
	guint wanted;

	call->format = call->format ?: script_format_parse(call->children[0]->text, &fault);
	if (!call->format)
		return refuse(checker, call->children[0], "%s", fault->message);

	wanted = call->format->len - 1;
	if (wanted != call->count - 1)
		return refuse(checker, call, "the format takes %u values, and there are %u", wanted, call->count - 1);
	for (guint i = 0; i < wanted; i++) {
		const ScriptNode *value = call->children[i + 1];
		gboolean wants_text = g_array_index(call->format, struct script_conversion, i).letter == 's';

		if ((!wants_text || value->type.kind != KIND_STACK) &&
		    !is_of(checker, value, wants_text ? KIND_STRING : KIND_NUMBER))
			return FALSE;
	}
	return TRUE;
}

static gboolean check_builtin(struct checker *checker, ScriptNode *node)
{
	const ScriptNode *first = node->count ? node->children[0] : NULL;

	if (script_node_aggregates(node))
		return refuse(checker, node, "%s() fills a map, as in @name = %s(...)", node->text, node->text);
	if (!check_arguments(checker, node))
		return FALSE;

	node->type = (struct script_type){ .kind = script_builtin_of(node->kind)->result };
	node->type.is_foreign = node->type.kind == KIND_STRING && node->kind != NODE_STRFTIME;
	if (!first)
		return TRUE;

	if (node->kind == NODE_KPTR || node->kind == NODE_UPTR)
		node->type = first->type;
	if (node->kind == NODE_STR && first->type.kind != KIND_STRING)
		return is_of(checker, first, KIND_NUMBER);
	if (node->kind == NODE_PRINT && node->count > 1 && (first->kind != NODE_MAP || first->count))
		return refuse(checker, node, "only a whole map is printed with TOP and DIVISOR");
	return node->kind != NODE_PRINTF || check_printf(checker, node);
}

static gboolean check_field(struct checker *checker, ScriptNode *node)
{
	g_autoptr(GError) fault = NULL;

	return checker->fields.find_type(checker->fields.data, checker->action, node->text, &node->type, &fault) ||
	       refuse(checker, node, "%s", fault->message);
}

static gboolean check_load(struct checker *checker, ScriptNode *node)
{
	const struct script_type *address = &node->children[0]->type;

	if (!check_number(checker, node->children[0]))
		return FALSE;
	node->type = (struct script_type){ KIND_NUMBER, .is_signed = address->pointee_is_signed };
	node->number = address->pointee_bytes ?: sizeof(guint64);
	return TRUE;
}

/* The first @numbers children must be numbers. */
static gboolean check_children(struct checker *checker, ScriptNode *node, guint numbers)
{
	gboolean loops = node->kind == NODE_WHILE || node->kind == NODE_UNROLL, is_sound = TRUE;

	checker->loops += loops;
	for (guint i = 0; is_sound && i < node->count; i++)
		is_sound = i < numbers ? check_number(checker, node->children[i]) : check(checker, node->children[i]);
	checker->loops -= loops;
	return is_sound;
}

static gboolean check_node(struct checker *checker, ScriptNode *node)
{
	switch (node->kind) {
	case NODE_NUMBER:
		return TRUE;
	case NODE_STRING:
		node->type = (struct script_type){ .kind = KIND_STRING };
		return TRUE;
	case NODE_WORD:
		return refuse(checker, node, "the parameter '%.60s' is no number; put str() around it", node->text);
	case NODE_VARIABLE:
	case NODE_MAP:
		return check_read(checker, node);
	case NODE_BINARY:
		return check_binary(checker, node);
	case NODE_BOTH:
	case NODE_EITHER:
		node->type.kind = KIND_NUMBER;
		return check_children(checker, node, 2);
	case NODE_CHOICE:
		return check_choice(checker, node);
	case NODE_UPDATE:
		return check_update(checker, node);
	case NODE_ASSIGN:
		return check_assignment(checker, node->children[0], node->children[1]);
	case NODE_BLOCK:
	case NODE_RETURN:
		return check_children(checker, node, 0);
	case NODE_UNROLL:
		if (node->children[0]->kind != NODE_NUMBER || node->children[0]->number - 1 >= SCRIPT_MAX_UNROLL)
			return refuse(checker, node, "unroll() takes a constant from 1 to %d", SCRIPT_MAX_UNROLL);
		return check_children(checker, node, 1);
	case NODE_CAST:
	case NODE_IF:
	case NODE_WHILE:
		return check_children(checker, node, 1);
	case NODE_BREAK:
	case NODE_CONTINUE:
		return checker->loops || refuse(checker, node, "this stands outside any loop");
	case NODE_FIELD:
		return check_field(checker, node);
	case NODE_LOAD:
		return check_load(checker, node);
	default:
		return check_builtin(checker, node);
	}
}

static gboolean check(struct checker *checker, ScriptNode *node)
{
	GPtrArray *inputs = checker->action->inputs;

	if (!check_node(checker, node))
		return FALSE;
	if (!checker->is_last_pass || node->kind < NODE_PID || node->kind > NODE_JOIN ||
	    (node->kind == NODE_STR && node->children[0]->type.kind == KIND_STRING))
		return TRUE;

	if (node->kind <= NODE_ELAPSED) {
		const ScriptNode **first = &checker->action->firsts[node->kind - NODE_PID];

		if (*first) {
			node->input = (*first)->input;
			return TRUE;
		}
		*first = node;
	}
	node->input = inputs->len;
	g_ptr_array_add(inputs, node);
	if (node->kind >= NODE_LOAD)
		g_ptr_array_add(inputs, NULL);
	return TRUE;
}

static gboolean check_predicate(struct checker *checker, ScriptNode *predicate)
{
	return !predicate || check_number(checker, predicate);
}

static gboolean check_actions(struct checker *checker)
{
	checker->has_learnt = FALSE;
	for (guint i = 0; i < checker->script->actions->len; i++) {
		ScriptAction *action = checker->action = checker->script->actions->pdata[i];

		for (guint j = 0; j < action->variables->len; j++)
			g_array_index(action->variables, struct script_variable, j).assignments = 0;
		if (!check_predicate(checker, action->predicate) || !check(checker, action->body))
			return FALSE;
	}
	return TRUE;
}

gboolean script_check(Script *script, struct script_fields fields, GError **error)
{
	struct checker checker = { .script = script, .fields = fields, .has_learnt = TRUE, .error = error };

	for (guint pass = 0; checker.has_learnt; pass++) {
		if (pass == MAX_PASSES)
			return refuse(&checker, checker.action->body,
				      "maps take their types from one another through more than %d steps", MAX_PASSES);
		if (!check_actions(&checker))
			return FALSE;
	}
	checker.is_last_pass = TRUE;
	return check_actions(&checker);
}
