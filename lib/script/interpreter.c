// SPDX-License-Identifier: GPL-2.0
#include "lib/script/interpreter.h"

#include <string.h>

#include "lib/script/format.h"
#include "lib/text.h"

#define FLUSH_BYTES (256U << 10)
/* In a loop, this much text or code counts as a step. */
#define BYTES_PER_STEP 32
#define NODES_PER_STEP 32

#define NUMBER(value) ((union script_value){ .number = (value) })
#define TEXT(value)   ((union script_value){ .text = (value) })

enum flow {
	FLOW_ON,
	FLOW_BREAK,
	FLOW_CONTINUE,
};

ScriptInterpreter *script_interpreter_create(const Script *script, const struct script_style *style,
					     struct script_host host, struct script_room room)
{
	ScriptInterpreter *interpreter = g_new(ScriptInterpreter, 1);

	*interpreter = (ScriptInterpreter){ .script = script,
					    .output = { style, host, g_string_new(NULL) },
					    .room = room,
					    .max_steps = SCRIPT_MAX_STEPS,
					    .tables = g_new(ScriptTable, script->maps->len),
					    .temporaries = g_ptr_array_new_with_free_func(g_free) };
	for (guint i = 0; i < script->maps->len; i++)
		script_table_init(&interpreter->tables[i], &g_array_index(script->maps, struct script_map, i),
				  &interpreter->room);
	return interpreter;
}

void script_interpreter_destroy(ScriptInterpreter *interpreter)
{
	for (guint i = 0; i < interpreter->script->maps->len; i++)
		script_table_deinit(&interpreter->tables[i]);
	g_free(interpreter->tables);
	g_ptr_array_unref(interpreter->temporaries);
	g_string_free(interpreter->output.text, TRUE);
	g_free(interpreter);
}

static void spend(ScriptInterpreter *interpreter, gsize steps)
{
	if (interpreter->loops)
		interpreter->steps_left -= (gint64)steps;
}

/* If not, the script ends. The rest of the statement is still evaluated, and must then have no effect. */
static gboolean text_fits(ScriptInterpreter *interpreter, const ScriptNode *node, gsize bytes)
{
	if (interpreter->temporary_bytes + bytes <= SCRIPT_MAX_TEXT_BYTES)
		return TRUE;
	interpreter->too_much_text = interpreter->too_much_text ?: node;
	interpreter->has_exited = interpreter->is_over = TRUE;
	return FALSE;
}

/* It lasts until the action ends. */
static union script_value keep(ScriptInterpreter *interpreter, const ScriptNode *node, char *text)
{
	gsize bytes = strlen(text);

	if (!text_fits(interpreter, node, bytes)) {
		g_free(text);
		return TEXT("");
	}
	spend(interpreter, 1 + bytes / BYTES_PER_STEP);
	interpreter->temporary_bytes += bytes;
	g_ptr_array_add(interpreter->temporaries, text);
	return TEXT(text);
}

static union script_value nothing(struct script_type type)
{
	return type.kind == KIND_STRING ? TEXT("") : NUMBER(0);
}

static union script_value compute(ScriptInterpreter *interpreter, const ScriptNode *node);
static union script_value read_map(ScriptInterpreter *interpreter, const ScriptNode *node);

/* Most nodes are leaves, and need no call. */
static inline union script_value evaluate(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	if (node->kind >= NODE_PID && node->kind < NODE_LOAD)
		return interpreter->hit->inputs[node->input];
	if (node->kind == NODE_MAP)
		return read_map(interpreter, node);
	return node->kind == NODE_NUMBER ? NUMBER(node->number) : compute(interpreter, node);
}

static inline guint64 number_at(ScriptInterpreter *interpreter, const ScriptNode *node, guint child)
{
	return evaluate(interpreter, node->children[child]).number;
}

static inline ScriptTable *evaluate_keys(ScriptInterpreter *interpreter, const ScriptNode *map,
					 union script_value *keys)
{
	for (guint i = 0; i < map->count; i++)
		keys[i] = evaluate(interpreter, map->children[i]);
	return &interpreter->tables[map->number];
}

static G_GNUC_NO_INLINE union script_value read_map(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	union script_value keys[SCRIPT_MAX_KEYS], value;
	ScriptTable *table = evaluate_keys(interpreter, node, keys);
	const struct script_entry *entry = script_table_find(table, keys);

	if (!entry)
		return nothing(node->type);
	if (table->map->aggregation == NODE_ASSIGN && node->type.kind != KIND_STRING)
		return entry->value;
	value = script_table_value(table, entry);
	return node->type.kind == KIND_STRING ? keep(interpreter, node, g_strdup(value.text)) : value;
}

static G_GNUC_NO_INLINE void assign(ScriptInterpreter *interpreter, const ScriptNode *target, const ScriptNode *source)
{
	union script_value keys[SCRIPT_MAX_KEYS], value = {};
	gboolean aggregates = script_node_aggregates(source);
	ScriptTable *table;

	if (!aggregates || source->count)
		value = evaluate(interpreter, aggregates ? source->children[0] : source);

	if (target->kind == NODE_VARIABLE) {
		interpreter->variables[target->number] = value;
		return;
	}

	table = evaluate_keys(interpreter, target, keys);
	if (interpreter->is_over)
		return;
	if (aggregates)
		script_table_add(table, keys, value.number, interpreter->hit->times);
	else
		script_table_set(table, keys, value);
}

static G_GNUC_NO_INLINE union script_value update(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	const ScriptNode *target = node->children[0];
	guint64 operand = number_at(interpreter, node, 1), old, new;
	union script_value keys[SCRIPT_MAX_KEYS];

	if (target->kind == NODE_VARIABLE) {
		old = interpreter->variables[target->number].number;
		new = script_operate(node->sign, old, operand, node->works_signed);
		interpreter->variables[target->number].number = new;
	} else {
		ScriptTable *table = evaluate_keys(interpreter, target, keys);
		const struct script_entry *entry = script_table_find(table, keys);

		old = entry ? entry->value.number : 0;
		new = script_operate(node->sign, old, operand * interpreter->hit->times, node->works_signed);
		if (!interpreter->is_over)
			script_table_set(table, keys, NUMBER(new));
	}
	return NUMBER(node->number ? old : new);
}

static G_GNUC_NO_INLINE void delete_entry(ScriptInterpreter *interpreter, const ScriptNode *map)
{
	union script_value keys[SCRIPT_MAX_KEYS];
	ScriptTable *table = evaluate_keys(interpreter, map, keys);

	if (!interpreter->is_over)
		script_table_delete(table, keys);
}

static guint64 operate(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	union script_value left = evaluate(interpreter, node->children[0]);
	union script_value right = evaluate(interpreter, node->children[1]);

	if (node->children[0]->type.kind == KIND_STRING)
		return !strcmp(left.text, right.text) == (node->sign == OPERATOR_EQUAL);
	return script_operate(node->sign, left.number, right.number * node->number, node->works_signed);
}

/* Whether the module read where the script would have. */
static gboolean was_read(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	guint64 address;

	if (!node->is_guarded)
		return TRUE;
	address = number_at(interpreter, node, 0);
	if (address == interpreter->hit->inputs[node->input + 1].number)
		return TRUE;
	interpreter->unread += address != 0;
	return FALSE;
}

static union script_value read_string(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	union script_value value = TEXT("");
	guint64 length;

	if (node->input == SCRIPT_NO_INPUT)
		value = evaluate(interpreter, node->children[0]);
	else if (was_read(interpreter, node))
		value = interpreter->hit->inputs[node->input];
	if (node->count == 1)
		return value;

	length = number_at(interpreter, node, 1);
	return length < strlen(value.text) ? keep(interpreter, node, g_strndup(value.text, length)) : value;
}

static void print_formatted(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	g_autoptr(GString) line = g_string_new(NULL);

	for (guint i = 0; i < node->count; i++) {
		const struct script_conversion *conversion = &g_array_index(node->format, struct script_conversion, i);
		g_autofree char *text = NULL;
		union script_value value;

		g_string_append(line, conversion->before);
		if (!conversion->letter)
			break;

		value = evaluate(interpreter, node->children[i + 1]);
		if (conversion->letter == 's')
			text = script_output_describe(&interpreter->output, node->children[i + 1]->type, value);
		else if (conversion->letter == 'c' && node->children[i + 1]->kind == NODE_NUMBER)
			text = g_strdup((char[]){ (char)value.number, 0 });
		else if (conversion->letter == 'c')
			text = text_for_terminal((char[]){ (char)value.number, 0 });

		if (text)
			script_format_text(line, conversion, text);
		else
			script_format_number(line, conversion, value.number);
		if (!text_fits(interpreter, node, line->len))
			return;
	}
	interpreter->output.style->message(&interpreter->output, "printf", line->str);
}

static void print_joined(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	const char *const *strings = (const void *)interpreter->hit->inputs[node->input].text;
	g_autoptr(GString) line = g_string_new(NULL);

	if (!was_read(interpreter, node))
		strings = NULL;
	for (guint i = 0; strings && strings[i]; i++) {
		g_autofree char *safe = text_for_terminal(strings[i]);

		g_string_append_printf(line, "%s%s", !i ? "" : node->count > 1 ? node->children[1]->text : " ", safe);
	}
	interpreter->output.style->message(&interpreter->output, "join", line->str);
}

static ScriptTable *whole_table(ScriptInterpreter *interpreter, const ScriptNode *call)
{
	ScriptTable *table = &interpreter->tables[call->children[0]->number];

	spend(interpreter, g_hash_table_size(table->entries));
	return table;
}

static void print(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	ScriptOutput *output = &interpreter->output;
	const ScriptNode *first = node->count ? node->children[0] : NULL;
	gsize before = output->text->len;

	if (!first || node->kind == NODE_TIME) {
		g_autofree char *text = script_format_time(first ? first->text : "%H:%M:%S\n",
							   output->host.to_unix_ns(interpreter->hit->time_ns));

		output->style->message(output, "time", text);
	} else if (node->kind == NODE_PRINTF) {
		print_formatted(interpreter, node);
	} else if (node->kind == NODE_JOIN) {
		print_joined(interpreter, node);
	} else if (first->kind == NODE_MAP && !first->count) {
		script_output_map(output, whole_table(interpreter, node),
				  node->count > 1 ? node->children[1]->number : 0,
				  node->count > 2 ? node->children[2]->number : 1);
	} else {
		output->style->value(output, first->type, evaluate(interpreter, first));
	}

	if (interpreter->is_over)
		g_string_truncate(output->text, before);
	spend(interpreter, (output->text->len - MIN(before, output->text->len)) / BYTES_PER_STEP);
	if (output->text->len >= FLUSH_BYTES)
		script_output_flush(output);
}

static G_GNUC_NO_INLINE union script_value call(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	const struct script_host *host = &interpreter->output.host;
	const char *first, *second;

	switch (node->kind) {
	case NODE_LOAD:
		return was_read(interpreter, node) ? interpreter->hit->inputs[node->input] : NUMBER(0);
	case NODE_STR:
		return read_string(interpreter, node);
	case NODE_RAND:
		return NUMBER(g_random_int());
	case NODE_KSYM:
	case NODE_USYM:
		return keep(interpreter, node,
			    host->name_address(host->data, number_at(interpreter, node, 0), node->kind == NODE_USYM));
	case NODE_STRNCMP:
		first = evaluate(interpreter, node->children[0]).text;
		second = evaluate(interpreter, node->children[1]).text;
		return NUMBER(strncmp(first, second, number_at(interpreter, node, 2)) != 0);
	case NODE_STRFTIME:
		return keep(
			interpreter, node,
			script_format_time(node->children[0]->text, host->to_unix_ns(number_at(interpreter, node, 1))));
	case NODE_CLEAR:
		script_table_clear(whole_table(interpreter, node));
		return NUMBER(0);
	case NODE_ZERO:
		script_table_zero(whole_table(interpreter, node));
		return NUMBER(0);
	case NODE_EXIT:
		interpreter->has_exited = interpreter->is_over = TRUE;
		return NUMBER(0);
	default:
		print(interpreter, node);
		return NUMBER(0);
	}
}

static union script_value compute(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	switch (node->kind) {
	case NODE_STRING:
		return TEXT(node->text);
	case NODE_VARIABLE:
		return interpreter->variables[node->number];
	case NODE_BINARY:
		return NUMBER(operate(interpreter, node));
	case NODE_BOTH:
		return NUMBER(number_at(interpreter, node, 0) && number_at(interpreter, node, 1));
	case NODE_EITHER:
		return NUMBER(number_at(interpreter, node, 0) || number_at(interpreter, node, 1));
	case NODE_CHOICE:
		return evaluate(interpreter, node->children[number_at(interpreter, node, 0) ? 1 : 2]);
	case NODE_CAST:
		return NUMBER(script_cast(number_at(interpreter, node, 0), node->number, node->type.is_signed));
	case NODE_UPDATE:
		return update(interpreter, node);
	case NODE_KPTR:
	case NODE_UPTR:
		return evaluate(interpreter, node->children[0]);
	case NODE_DELETE:
		delete_entry(interpreter, node->children[0]);
		return NUMBER(0);
	default:
		return call(interpreter, node);
	}
}

static enum flow run_block(ScriptInterpreter *interpreter, const ScriptNode *block);

static G_GNUC_NO_INLINE void run_loop(ScriptInterpreter *interpreter, const ScriptNode *loop)
{
	interpreter->loops++;
	for (guint64 turn = 0; !interpreter->is_over; turn++) {
		guint64 condition = number_at(interpreter, loop, 0);

		if (loop->kind == NODE_UNROLL ? turn == condition : !condition)
			break;
		spend(interpreter, 1 + loop->descendants / NODES_PER_STEP);
		if (interpreter->steps_left < 0) {
			interpreter->endless_loop = interpreter->endless_loop ?: loop;
			interpreter->has_exited = interpreter->is_over = TRUE;
		} else if (run_block(interpreter, loop->children[1]) == FLOW_BREAK) {
			break;
		}
	}
	interpreter->loops--;
}

static enum flow run_if(ScriptInterpreter *interpreter, const ScriptNode *node)
{
	guint branch = number_at(interpreter, node, 0) ? 1 : 2;

	if (branch == node->count)
		return FLOW_ON;
	node = node->children[branch];
	return node->kind == NODE_IF ? run_if(interpreter, node) : run_block(interpreter, node);
}

static enum flow run_block(ScriptInterpreter *interpreter, const ScriptNode *block)
{
	enum flow flow = FLOW_ON;

	for (guint i = 0; i < block->count && flow == FLOW_ON && !interpreter->is_over; i++) {
		const ScriptNode *node = block->children[i];

		switch (node->kind) {
		case NODE_ASSIGN:
			assign(interpreter, node->children[0], node->children[1]);
			break;
		case NODE_IF:
			flow = run_if(interpreter, node);
			break;
		case NODE_WHILE:
		case NODE_UNROLL:
			run_loop(interpreter, node);
			break;
		case NODE_BREAK:
			return FLOW_BREAK;
		case NODE_CONTINUE:
			return FLOW_CONTINUE;
		case NODE_RETURN:
			interpreter->is_over = TRUE;
			break;
		default:
			evaluate(interpreter, node);
		}
	}
	return flow;
}

void script_interpreter_run(ScriptInterpreter *interpreter, const ScriptAction *action, const struct script_hit *hit)
{
	interpreter->hit = hit;
	interpreter->is_over = FALSE;
	interpreter->steps_left = interpreter->max_steps;
	for (guint i = 0; i < action->variables->len; i++)
		interpreter->variables[i] = nothing(g_array_index(action->variables, struct script_variable, i).type);

	if (!action->predicate || hit->has_passed || evaluate(interpreter, action->predicate).number)
		run_block(interpreter, action->body);
	if (interpreter->temporaries->len) {
		g_ptr_array_set_size(interpreter->temporaries, 0);
		interpreter->temporary_bytes = 0;
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(ScriptTable *const *)a)->map->name, (*(ScriptTable *const *)b)->map->name);
}

void script_interpreter_print_maps(ScriptInterpreter *interpreter)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new();

	for (guint i = 0; i < interpreter->script->maps->len; i++)
		g_ptr_array_add(tables, &interpreter->tables[i]);
	g_ptr_array_sort(tables, compare_names);

	g_string_append(interpreter->output.text, interpreter->output.style->before_maps);
	for (guint i = 0; i < tables->len; i++)
		script_output_map(&interpreter->output, tables->pdata[i], 0, 1);
}
