// SPDX-License-Identifier: GPL-2.0
#include "daemon/python/layout.h"

#include <string.h>

/* Since 3.13, _PyRuntime begins with this, the version, whether it is free-threaded, and the build's own offsets. */
#define OFFSETS_COOKIE	   "xdebugpy"
#define FREE_THREADED_WORD 2
/* What the header of a string that is not ASCII has more. */
#define COMPACT_EXTRA_BYTES 16

static const struct kstrobe_python_layout python_3_11 = {
	.runtime_interpreters = 40,
	.interpreter_next = 0,
	.interpreter_threads = 16,
	.thread_next = 8,
	.thread_id = 152,
	.thread_frame = 56,
	.cframe_frame = 8,
	.cframe_previous = 16,
	.frame_previous = 48,
	.frame_code = 32,
	.frame_instruction = 56,
	.frame_owner = 68, /* is_entry */
	.code_first_line = 72,
	.code_name = 128,
	.code_file = 112,
	.code_lines = 136,
	.code_instructions = 184,
	.bytes_length = 16,
	.bytes_data = 32,
	.string_length = 16,
	.string_state = 32,
	.string_ascii_data = 48,
	.string_other_data = 72,
	.string_kind_bit = 2,
	.entry_owner = 1,
};

static const struct kstrobe_python_layout python_3_12 = {
	.runtime_interpreters = 40,
	.interpreter_next = 0,
	.interpreter_threads = 72,
	.thread_next = 8,
	.thread_id = 136,
	.thread_frame = 56,
	.cframe_frame = 0,
	.frame_previous = 8,
	.frame_code = 0,
	.frame_instruction = 56,
	.frame_owner = 70,
	.code_first_line = 68,
	.code_name = 128,
	.code_file = 112,
	.code_lines = 136,
	.code_instructions = 192,
	.bytes_length = 16,
	.bytes_data = 32,
	.string_length = 16,
	.string_state = 32,
	.string_ascii_data = 40,
	.string_other_data = 56,
	.string_kind_bit = 2,
	.entry_owner = 3,
};

/* These two say where in _PyRuntime the release states each offset. */

static const struct kstrobe_python_layout places_3_13 = {
	.runtime_interpreters = 40,
	.interpreter_next = 64,
	.interpreter_threads = 72,
	.thread_next = 168,
	.thread_id = 192,
	.thread_frame = 184,
	.frame_previous = 232,
	.frame_code = 240,
	.frame_instruction = 248,
	.frame_owner = 264,
	.code_first_line = 312,
	.code_name = 296,
	.code_file = 280,
	.code_lines = 304,
	.code_instructions = 344,
	.bytes_length = 520,
	.bytes_data = 528,
	.string_length = 552,
	.string_state = 544,
	.string_ascii_data = 560,
};

static const struct kstrobe_python_layout places_3_14 = {
	.runtime_interpreters = 40,
	.interpreter_next = 64,
	.interpreter_threads = 72,
	.thread_next = 192,
	.thread_id = 216,
	.thread_frame = 208,
	.frame_previous = 256,
	.frame_code = 264,
	.frame_instruction = 272,
	.frame_owner = 288,
	.code_first_line = 352,
	.code_name = 336,
	.code_file = 320,
	.code_lines = 344,
	.code_instructions = 384,
	.bytes_length = 600,
	.bytes_data = 608,
	.string_length = 632,
	.string_state = 624,
	.string_ascii_data = 640,
};

static gboolean read_own_offsets(const guint64 *runtime, const struct kstrobe_python_layout *places,
				 guint8 free_threaded_kind_bit, struct kstrobe_python_layout *layout)
{
	guint16 fields[offsetof(struct kstrobe_python_layout, string_other_data) / sizeof(guint16)];

	if (memcmp(runtime, OFFSETS_COOKIE, sizeof(*runtime)) != 0)
		return FALSE;
	memcpy(fields, places, sizeof(fields));
	for (gsize i = 0; i < G_N_ELEMENTS(fields); i++)
		fields[i] = fields[i] ? runtime[fields[i] / sizeof(*runtime)] : 0;
	memcpy(layout, fields, sizeof(fields));

	layout->string_other_data = layout->string_ascii_data + COMPACT_EXTRA_BYTES;
	layout->string_kind_bit = runtime[FREE_THREADED_WORD] ? free_threaded_kind_bit : python_3_12.string_kind_bit;
	layout->entry_owner = python_3_12.entry_owner;
	return TRUE;
}

gboolean python_layout_find(guint32 version, const guint64 *runtime, struct kstrobe_python *python)
{
	/* Layouts change until a release's first candidate. */
	gboolean is_settled = (version & 0xf0) >= 0xc0;

	python->flags = 0;
	switch (is_settled ? version >> 16 : 0) {
	case 0x030b:
		python->flags = KSTROBE_PYTHON_CFRAMES | KSTROBE_PYTHON_ENTRY_RUNS;
		python->layout = python_3_11;
		return TRUE;
	case 0x030c:
		python->flags = KSTROBE_PYTHON_CFRAMES;
		python->layout = python_3_12;
		return TRUE;
	case 0x030d:
		return read_own_offsets(runtime, &places_3_13, 2, &python->layout);
	case 0x030e:
		return read_own_offsets(runtime, &places_3_14, 8, &python->layout);
	default:
		return FALSE;
	}
}
