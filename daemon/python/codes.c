// SPDX-License-Identifier: GPL-2.0
#include "daemon/python/codes.h"

#include "daemon/capture/clock.h"
#include "daemon/python/line_table.h"
#include "lib/frame.h"

/* Past this, new functions are "[unknown]" until old ones have expired. */
#define MAX_BYTES	   ((gsize)64 << 20)
#define OVERHEAD_BYTES	   256 /* of each code object, and each of its frames */
#define EXPIRY_INTERVAL_NS (5 * NS_PER_SECOND)

struct code {
	guint64 id;
	guint64 told_ns;
	gsize bytes;
	char *name, *file;
	gint32 first_line;
	GHashTable *frames; /* by offset */
	guint lines_bytes;
	guint8 lines[];
};

struct python_codes {
	GHashTable *by_id;
	gsize bytes;
	guint64 expired_ns;
	RuntimeFrame *unknown;
};

static void destroy_code(void *data)
{
	struct code *code = data;

	g_hash_table_unref(code->frames);
	g_free(code->name);
	g_free(code->file);
	g_free(code);
}

PythonCodes *python_codes_create(void)
{
	PythonCodes *codes = g_new0(PythonCodes, 1);

	codes->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, destroy_code);
	codes->unknown = runtime_frame_create(PATH_PYTHON, FRAME_UNKNOWN, "", 0);
	return codes;
}

void python_codes_destroy(PythonCodes *codes)
{
	g_hash_table_unref(codes->by_id);
	runtime_frame_unref(codes->unknown);
	g_free(codes);
}

/* Python's strings can hold surrogates, above all in paths that are not UTF-8. */
static char *decode_text(struct cursor text, guint width)
{
	GString *result = g_string_new(NULL);

	while (width && width <= sizeof(gunichar) && cursor_has_more(&text)) {
		gunichar letter = cursor_unsigned(&text, width);

		g_string_append_unichar(result, letter && g_unichar_validate(letter) ? letter : 0xfffd);
	}
	return g_string_free(result, FALSE);
}

static struct code *create_code(const struct kstrobe_python_code *told)
{
	struct cursor rest = { (const guint8 *)(told + 1), (const guint8 *)told + told->record.size, FALSE };
	struct cursor name = cursor_take(&rest, told->name_bytes);
	struct cursor file = cursor_take(&rest, told->file_bytes);
	struct cursor lines = cursor_take(&rest, told->lines_bytes);
	struct code *code = g_malloc(sizeof(*code) + (lines.end - lines.at));

	*code = (struct code){
		.id = told->code_id,
		.bytes = told->record.size + OVERHEAD_BYTES,
		.name = decode_text(name, told->name_width),
		.file = decode_text(file, told->file_width),
		.first_line = told->first_line,
		.frames = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)runtime_frame_unref),
		.lines_bytes = lines.end - lines.at,
	};
	memcpy(code->lines, lines.at, code->lines_bytes);
	return code;
}

void python_codes_add(PythonCodes *codes, const struct kstrobe_record *record)
{
	const struct kstrobe_python_code *told = (const void *)record;
	struct code *code;

	if (record->size < sizeof(*told) || !told->name_bytes)
		return;
	code = g_hash_table_lookup(codes->by_id, &told->code_id);
	if (!code && codes->bytes < MAX_BYTES) {
		code = create_code(told);
		codes->bytes += code->bytes;
		g_hash_table_insert(codes->by_id, &code->id, code);
	}
	if (code)
		code->told_ns = record->time_ns;
}

static gboolean has_expired(void *id G_GNUC_UNUSED, void *value, void *data)
{
	const struct code *code = value;
	PythonCodes *codes = data;

	if (code->told_ns + KSTROBE_PYTHON_CODE_SECONDS * NS_PER_SECOND >= codes->expired_ns)
		return FALSE;
	codes->bytes -= code->bytes;
	return TRUE;
}

void python_codes_expire(PythonCodes *codes, guint64 time_ns)
{
	if (time_ns < codes->expired_ns + EXPIRY_INTERVAL_NS)
		return;
	codes->expired_ns = time_ns;
	g_hash_table_foreach_remove(codes->by_id, has_expired, codes);
}

/* Since 3.13, a specialized call of a class runs the real __init__ under a frame of this. */
static gboolean is_trampoline(const struct code *code)
{
	return g_str_equal(code->file, "__init__") && g_str_equal(code->name, "__init__");
}

static G_GNUC_NO_INLINE RuntimeFrame *add_frame(PythonCodes *codes, struct code *code, guint32 offset)
{
	struct cursor lines = { code->lines, code->lines + code->lines_bytes, FALSE };
	gsize bytes = strlen(code->name) + strlen(code->file) + OVERHEAD_BYTES;
	RuntimeFrame *frame;

	if (is_trampoline(code))
		return NULL;
	if (codes->bytes >= MAX_BYTES)
		return codes->unknown;

	frame = runtime_frame_create(PATH_PYTHON, code->name, code->file,
				     python_line_find(lines, code->first_line, offset));
	g_hash_table_insert(code->frames, GUINT_TO_POINTER(offset), frame);
	code->bytes += bytes;
	codes->bytes += bytes;
	return frame;
}

RuntimeFrame *python_codes_find(PythonCodes *codes, guint64 code_id, guint32 offset)
{
	struct code *code = g_hash_table_lookup(codes->by_id, &code_id);

	if (!code)
		return codes->unknown;
	return g_hash_table_lookup(code->frames, GUINT_TO_POINTER(offset)) ?: add_frame(codes, code, offset);
}
