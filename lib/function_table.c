// SPDX-License-Identifier: GPL-2.0
#include "lib/function_table.h"

#include "lib/text.h"

/* A longer cell pushes the rest of its own line to the right. */
#define MAX_COLUMN_WIDTH 48

static const struct frame no_stack = {
	.name = FRAME_NO_STACK, .binary = FRAME_NO_STACK, .file = FRAME_NO_STACK, .key = "", .kind = CALL_MARKER
};

/* What the walk knows of a frame. Each combination of labels is a group, with rows of its own. */
struct frame_state {
	guint32 group;
	guint32 row;
	struct call_sum sum;
};

static struct function_row *row_at(const FunctionTable *table, guint index)
{
	return &g_array_index(table->rows, struct function_row, index);
}

static guint32 add_row(FunctionTable *table, const struct frame *frame, struct amount self)
{
	struct function_row row = { frame, table->labels->len - table->tree->label_count, self,
				    view_value(&table->view, self) };

	g_array_append_val(table->rows, row);
	return table->rows->len - 1;
}

/* @labels are frames by depth, down to that of @call. */
static void begin_group(FunctionTable *table, const guint32 *labels, const struct call *call)
{
	gboolean only_labels = !view_keys(&table->view)[table->tree->label_count];

	for (guint depth = 1; depth <= call->depth; depth++)
		g_ptr_array_add(table->labels, (void *)call_tree_frame(table->tree, labels[depth]));
	if (call->self)
		add_row(table, only_labels ? NULL : &no_stack, call_tree_self(table->tree, call));
}

static void add_rows(FunctionTable *table)
{
	const CallTree *tree = table->tree;
	g_autofree struct frame_state *states = g_new0(struct frame_state, intern_count(tree->frames) + 1);
	g_autofree guint32 *labels = g_new0(guint32, tree->label_count + 1);
	guint32 group = 0;

	for (const struct call *call = tree->calls; call < tree->calls + tree->count; call++) {
		struct frame_state *state = &states[call->frame];

		if (call->depth <= tree->label_count) {
			labels[call->depth] = call->frame;
			if (call->depth == tree->label_count) {
				begin_group(table, labels, call);
				group++;
			}
			continue;
		}

		if (state->group != group)
			*state = (struct frame_state){ .group = group,
						       .row = add_row(table, call_tree_frame(tree, call->frame),
								      (struct amount){ 0 }) };
		call_sum_add(&state->sum, tree, call);
		row_at(table, state->row)->total = state->sum.total;
		amount_add(&row_at(table, state->row)->self, call_tree_self(tree, call));
	}
}

static int compare_rows(const void *a, const void *b, void *data)
{
	const FunctionTable *table = data;
	const struct function_row *left = a, *right = b;
	guint64 left_self = view_value(&table->view, left->self), right_self = view_value(&table->view, right->self);
	int order = 0;

	if (view_key_is_time(view_keys(&table->view)[0]))
		order = frame_compare(function_table_cell(table, left, 0), function_table_cell(table, right, 0));
	if (order)
		return order;
	if (left_self != right_self)
		return left_self > right_self ? -1 : 1;
	if (left->total != right->total)
		return left->total > right->total ? -1 : 1;
	return left->frame && right->frame ? frame_compare(left->frame, right->frame) : 0;
}

FunctionTable *function_table_create(const Profile *profile, const struct series *series, const struct view *view,
				     GError **error)
{
	CallTree *tree = call_tree_create(profile, series, view, error);
	FunctionTable *table;

	if (!tree)
		return NULL;

	table = g_new0(FunctionTable, 1);
	table->rows = g_array_new(FALSE, FALSE, sizeof(struct function_row));
	table->total = tree->calls[0].total;
	table->labels = g_ptr_array_new();
	table->tree = tree;
	table->series = series;
	table->view = *view;

	add_rows(table);
	g_array_sort_with_data(table->rows, compare_rows, table);
	return table;
}

void function_table_destroy(FunctionTable *table)
{
	if (!table)
		return;
	g_array_unref(table->rows);
	g_ptr_array_unref(table->labels);
	call_tree_destroy(table->tree);
	g_free(table);
}

const struct frame *function_table_cell(const FunctionTable *table, const struct function_row *row, guint column)
{
	const char *const *keys = view_keys(&table->view);
	guint label = row->labels;

	if (!view_key_is_label(keys[column]))
		return row->frame;
	for (guint i = 0; i < column; i++)
		label += view_key_is_label(keys[i]);
	return table->labels->pdata[label];
}

char *function_table_cell_text(const FunctionTable *table, const struct function_row *row, guint column)
{
	const char *key = view_keys(&table->view)[column];
	const struct frame *frame;

	if (!row)
		return text_for_terminal(key);

	frame = function_table_cell(table, row, column);
	if (g_str_equal(key, KEY_LINE))
		return frame->line ? g_strdup_printf("%u", frame->line) : g_strdup("-");
	if (frame == &no_stack)
		return g_strdup(FRAME_NO_STACK);
	if (frame->kind == CALL_NUMBER_LABEL || !(view_key_is_label(key) || g_str_equal(key, KEY_FUNCTION)))
		return text_for_terminal(frame_text(frame, key));
	return frame_title(frame, KERNEL_MARK_TEXT);
}

static void append_numbers(const FunctionTable *table, const struct function_row *row, GString *line)
{
	g_autofree char *amount = NULL;
	guint64 self;

	if (!row) {
		g_string_printf(line, "%7s %7s %13s", "self", "total",
				table->view.measure == MEASURE_SAMPLES ? "self samples" : "self weight");
		return;
	}

	self = view_value(&table->view, row->self);
	amount = view_describe(&table->view, table->series, self);
	g_string_printf(line, "%6.2f%% %6.2f%% %13s", amount_percent(self, table->total),
			amount_percent(row->total, table->total), amount);
}

void function_table_print(const FunctionTable *table, FILE *out, guint max_rows, guint width)
{
	guint rows = max_rows ? MIN(max_rows, table->rows->len) : table->rows->len;
	guint columns = g_strv_length((char **)view_keys(&table->view));
	g_autofree gsize *widths = g_new0(gsize, columns);
	g_autoptr(GString) line = g_string_new(NULL);

	/* Line 0 has the headings. The last column is not padded. */
	for (guint column = 0; column + 1 < columns; column++) {
		for (guint i = 0; i <= rows; i++) {
			g_autofree char *text =
				function_table_cell_text(table, i ? row_at(table, i - 1) : NULL, column);

			widths[column] = CLAMP(text_width(text), widths[column], MAX_COLUMN_WIDTH);
		}
	}

	for (guint i = 0; i <= rows; i++) {
		const struct function_row *row = i ? row_at(table, i - 1) : NULL;

		append_numbers(table, row, line);
		for (guint column = 0; column < columns; column++) {
			g_autofree char *text = function_table_cell_text(table, row, column);
			gsize padding = widths[column] - MIN(text_width(text), widths[column]);

			g_string_append_printf(line, "  %s%*s", text, (int)padding, "");
		}
		text_cut(line, width);
		fprintf(out, "%s\n", line->str);
	}
}
