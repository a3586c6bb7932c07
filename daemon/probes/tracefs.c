// SPDX-License-Identifier: GPL-2.0
#include "daemon/probes/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "daemon/probes/wildcard.h"
#include "lib/error.h"

#define MOUNT_POINT "/sys/kernel/tracing"
#define DYNAMIC	    "__data_loc "

/* It is attached nowhere, and goes with its descriptor. */
static int mount_privately(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC), root = -1, cause;

	if (context < 0)
		return -1;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	cause = errno;
	close(context);
	errno = cause;
	return root;
}

char *tracefs_path(const char *name, GError **error)
{
	static GMutex lock;
	static int root = -1;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	if (root < 0 && !access(MOUNT_POINT "/events", X_OK))
		return g_build_filename(MOUNT_POINT, name, NULL);
	if (root < 0 && (root = mount_privately()) < 0) {
		error_errno(error, "tracepoints need root, and a kernel with tracefs; cannot read or mount it");
		return NULL;
	}
	return g_strdup_printf("/proc/self/fd/%d/%s", root, name);
}

static char *read_event_file(const Site *site, const char *file, GError **error)
{
	g_autofree char *name = g_build_filename("events", site->group, site->name, file, NULL);
	g_autofree char *path = tracefs_path(name, error);
	char *text;

	return path && g_file_get_contents(path, &text, NULL, error) ? text : NULL;
}

gboolean tracefs_read_id(const Site *site, guint32 *id, GError **error)
{
	g_autofree char *text = read_event_file(site, "id", error);

	*id = text ? g_ascii_strtoull(text, NULL, 10) : 0;
	return text != NULL;
}

/* The names in @folder that match. A plain pattern is its own answer, which spares the kernel a listing. */
static GStrv list_matches(const char *folder, const char *pattern)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	g_autoptr(GDir) listing = wildcard_is_plain(pattern) ? NULL : g_dir_open(folder, 0, NULL);

	if (wildcard_is_plain(pattern) && *pattern && !strpbrk(pattern, "/."))
		g_strv_builder_add(names, pattern);
	for (const char *name; listing && (name = g_dir_read_name(listing));)
		if (wildcard_match(pattern, name))
			g_strv_builder_add(names, name);
	return g_strv_builder_end(names);
}

static void find_in_category(const char *events, const char *category, const char *pattern, GPtrArray *sites)
{
	g_autofree char *folder = g_build_filename(events, category, NULL);
	g_auto(GStrv) names = list_matches(folder, pattern);

	for (char **name = names; *name; name++) {
		g_autofree char *id = g_build_filename(folder, *name, "id", NULL);

		if (!access(id, F_OK))
			g_ptr_array_add(sites, site_create(SITE_TRACEPOINT, NULL, category, *name, *name));
	}
}

GPtrArray *tracefs_find_tracepoints(const char *category, const char *name, GError **error)
{
	g_autofree char *events = tracefs_path("events", error);
	g_auto(GStrv) categories = events ? list_matches(events, category) : NULL;
	GPtrArray *sites;

	if (!events)
		return NULL;
	sites = site_array_create();
	/* Those of ftrace are the formats of its own records. */
	for (char **each = categories; *each; each++)
		if (!g_str_equal(*each, "ftrace"))
			find_in_category(events, *each, name, sites);
	return site_array_sort(sites);
}

static void clear_field(void *data)
{
	struct tracepoint_field *field = data;

	g_free(field->name);
	g_free(field->type);
	g_free(field->declaration);
}

static guint64 number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? g_ascii_strtoull(found + strlen(key), NULL, 10) : 0;
}

/* Such as "field:char comm[16]; offset:8; size:16; signed:0;". An array's length may be an expression. */
static void parse_field(const char *line, GArray *fields)
{
	const char *start = line + strlen("field:"), *end = strchrnul(start, ';');
	const char *bracket = end[-1] == ']' ? memchr(start, '[', end - start) : NULL;
	const char *name_end = bracket ?: end, *name = name_end;
	struct tracepoint_field field = { .offset = number_after(end, "offset:"),
					  .bytes = number_after(end, "size:"),
					  .is_signed = number_after(end, "signed:") != 0 };
	char *after_count = NULL;

	while (name > start && (g_ascii_isalnum(name[-1]) || name[-1] == '_'))
		name--;
	if (name == name_end || g_str_has_prefix(name, "common_"))
		return;

	field.name = g_strndup(name, name_end - name);
	field.type = g_strstrip(g_strndup(start, name - start));
	field.declaration = g_strndup(start, end - start);
	field.is_dynamic = g_str_has_prefix(field.type, DYNAMIC);
	field.is_string = g_str_equal(field.type, DYNAMIC "char[]") ||
			  (bracket && (g_str_equal(field.type, "char") || g_str_equal(field.type, "const char")));
	if (bracket)
		field.count = g_ascii_strtoull(bracket + 1, &after_count, 10);
	if (bracket && (*after_count != ']' || !field.count))
		field.count = field.bytes;
	g_array_append_val(fields, field);
}

TracepointFormat *tracepoint_format_parse(const char *text)
{
	TracepointFormat *format = g_new(TracepointFormat, 1);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	format->fields = g_array_new(FALSE, FALSE, sizeof(struct tracepoint_field));
	g_array_set_clear_func(format->fields, clear_field);
	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(g_strchug(*line), "field:"))
			parse_field(*line, format->fields);
	return format;
}

TracepointFormat *tracepoint_format_read(const Site *site, GError **error)
{
	g_autofree char *text = read_event_file(site, "format", error);

	return text ? tracepoint_format_parse(text) : NULL;
}

void tracepoint_format_destroy(TracepointFormat *format)
{
	g_array_unref(format->fields);
	g_free(format);
}

const struct tracepoint_field *tracepoint_format_find(const TracepointFormat *format, const char *name)
{
	for (guint i = 0; i < format->fields->len; i++)
		if (g_str_equal(g_array_index(format->fields, struct tracepoint_field, i).name, name))
			return &g_array_index(format->fields, struct tracepoint_field, i);
	return NULL;
}

/* A system call's arguments each lie in 8 bytes without a sign, whatever they were declared as. */
static void narrow_to_type(const char *type, struct kstrobe_fetch *fetch)
{
	static const char *const signed_32[] = {
		"int", "pid_t", "clockid_t", "key_t", "mqd_t", "timer_t", "s32", NULL
	};
	static const char *const unsigned_32[] = { "unsigned int", "unsigned", "u32", "uid_t", "gid_t", NULL };
	static const char *const signed_64[] = { "long", "loff_t", "off_t", NULL };

	if (g_str_has_prefix(type, "const "))
		type += strlen("const ");
	if (g_strv_contains(signed_32, type) || g_strv_contains(unsigned_32, type))
		fetch->bytes = 4;
	if (g_strv_contains(signed_32, type) || g_strv_contains(signed_64, type))
		fetch->flags |= KSTROBE_FETCH_SIGNED;
}

gboolean tracepoint_field_fetch(const struct tracepoint_field *field, guint element, struct kstrobe_fetch *fetch,
				GError **error)
{
	guint count = field->count ?: 1, bytes = field->bytes / count;

	if (field->is_string) {
		*fetch = (struct kstrobe_fetch){
			.base = field->is_dynamic ? KSTROBE_BASE_DYNAMIC : KSTROBE_BASE_FIELD,
			.index = field->offset,
			.type = KSTROBE_VALUE_STRING,
			.bytes = field->is_dynamic ? KSTROBE_MAX_STRING_BYTES
						   : MIN(field->bytes + 1, KSTROBE_MAX_STRING_BYTES),
		};
		return TRUE;
	}
	if (strstr(field->type, "_loc ") || !bytes || bytes > 8 || (bytes & (bytes - 1)))
		return error_usage(error, "the field '%s' is neither a number nor a string", field->declaration);
	if (element >= count)
		return error_usage(error, "the field '%s' has no element %u", field->declaration, element);

	*fetch = (struct kstrobe_fetch){ .base = KSTROBE_BASE_FIELD,
					 .base_bytes = bytes,
					 .index = field->offset + element * bytes,
					 .flags = field->is_signed ? KSTROBE_FETCH_SIGNED : 0,
					 .bytes = bytes };
	if (bytes == 8)
		narrow_to_type(field->type, fetch);
	return TRUE;
}
