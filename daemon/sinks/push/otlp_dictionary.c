// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/push/otlp_dictionary.h"

#include <string.h>

#include "lib/frame.h"

#define TRACE_ID_BYTES 16
#define SPAN_ID_BYTES  8

enum table {
	MAPPINGS,
	LOCATIONS,
	FUNCTIONS,
	LINKS,
	ATTRIBUTES,
	STACKS,
	TABLE_COUNT,
};

static const ProtobufCMessageDescriptor *const descriptors[TABLE_COUNT] = {
	[MAPPINGS] = &otlp__mapping__descriptor,     [LOCATIONS] = &otlp__location__descriptor,
	[FUNCTIONS] = &otlp__function__descriptor,   [LINKS] = &otlp__link__descriptor,
	[ATTRIBUTES] = &otlp__attribute__descriptor, [STACKS] = &otlp__stack__descriptor,
};

static const struct {
	const char *binary, *frame_type;
} runtimes[] = { { "[python]", "cpython" }, { "[java]", "jvm" }, { "[node]", "v8js" }, { "[erlang]", "beam" } };

struct otlp_dictionary {
	const Profile *profile;
	MessagePool *pool;
	Intern *strings;	     /* an index is an id - 1 */
	Intern *packed[TABLE_COUNT]; /* likewise */
	GPtrArray *messages[TABLE_COUNT];
	gint32 *location_indexes, *stack_indexes; /* by the profile's ids; 0 until they are added */
};

static void *create_entry(OtlpDictionary *dictionary, enum table table)
{
	return message_pool_message(dictionary->pool, descriptors[table]);
}

static gint32 add_entry(OtlpDictionary *dictionary, enum table table, void *message)
{
	g_autoptr(GBytes) packed = message_pack(message);
	guint32 id =
		intern_add(dictionary->packed[table], g_bytes_get_data(packed, NULL) ?: "", g_bytes_get_size(packed));

	if (id > dictionary->messages[table]->len)
		g_ptr_array_add(dictionary->messages[table], message);
	return (gint32)id - 1;
}

gint32 otlp_dictionary_add_string(OtlpDictionary *dictionary, const char *text)
{
	return (gint32)intern_add(dictionary->strings, text, strlen(text) + 1) - 1;
}

static gint32 copy_string(OtlpDictionary *dictionary, guint32 id)
{
	return otlp_dictionary_add_string(dictionary, profile_string(dictionary->profile, id));
}

Otlp__Value *otlp_dictionary_text(OtlpDictionary *dictionary, const char *text)
{
	Otlp__Value *value = message_pool_message(dictionary->pool, &otlp__value__descriptor);

	value->kind_case = OTLP__VALUE__KIND_STRING_VALUE;
	value->string_value = message_pool_text(dictionary->pool, text);
	return value;
}

gint32 otlp_dictionary_add_attribute(OtlpDictionary *dictionary, const char *key, Otlp__Value *value)
{
	Otlp__Attribute *attribute = create_entry(dictionary, ATTRIBUTES);

	attribute->key_strindex = otlp_dictionary_add_string(dictionary, key);
	attribute->value = value;
	return add_entry(dictionary, ATTRIBUTES, attribute);
}

/* Gives a mapping or a location its one attribute, unless @text is empty. */
static void set_attribute(OtlpDictionary *dictionary, gint32 **indexes, size_t *count, const char *key,
			  const char *text)
{
	if (!*text)
		return;
	*count = 1;
	*indexes = message_pool_array(dictionary->pool, 1, sizeof(gint32));
	**indexes = otlp_dictionary_add_attribute(dictionary, key, otlp_dictionary_text(dictionary, text));
}

/* A binary is mapped whole from address 0, so an address is an offset in it. */
static gint32 add_mapping(OtlpDictionary *dictionary, const struct location *location)
{
	const struct binary *binary = profile_binary(dictionary->profile, location->binary);
	Otlp__Mapping *mapping = create_entry(dictionary, MAPPINGS);
	gint32 index;

	mapping->filename_strindex = copy_string(dictionary, binary->path);
	set_attribute(dictionary, &mapping->attribute_indices, &mapping->n_attribute_indices,
		      "process.executable.build_id.gnu", profile_string(dictionary->profile, binary->build_id));
	index = add_entry(dictionary, MAPPINGS, mapping);

	mapping = dictionary->messages[MAPPINGS]->pdata[index];
	if (index)
		mapping->memory_limit = MAX(mapping->memory_limit, location->offset + 1);
	return index;
}

static const char *frame_type_of(const Profile *profile, const struct location *location)
{
	const char *path = profile_string(profile, profile_binary(profile, location->binary)->path);

	if (location->kind == FRAME_KERNEL)
		return "kernel";
	for (gsize i = 0; i < G_N_ELEMENTS(runtimes); i++)
		if (g_str_equal(path, runtimes[i].binary))
			return runtimes[i].frame_type;
	return *path == '/' ? "native" : "";
}

static Otlp__Line *create_line(OtlpDictionary *dictionary, const char *name, const struct line *line)
{
	const struct function *own = profile_function(dictionary->profile, line->function);
	Otlp__Function *function = create_entry(dictionary, FUNCTIONS);
	Otlp__Line *message = message_pool_message(dictionary->pool, &otlp__line__descriptor);

	function->name_strindex = otlp_dictionary_add_string(dictionary, name);
	function->system_name_strindex = copy_string(dictionary, own->linkage_name);
	function->filename_strindex = copy_string(dictionary, own->file);
	function->start_line = line->start_line;
	message->function_index = add_entry(dictionary, FUNCTIONS, function);
	message->line = line->number;
	return message;
}

/* Every frame is given a name, as in reports. */
static gint32 add_location(OtlpDictionary *dictionary, guint32 id)
{
	const Profile *profile = dictionary->profile;
	const struct location *location = profile_location(profile, id);
	Otlp__Location *message;
	gsize depth = 1;

	if (dictionary->location_indexes[id])
		return dictionary->location_indexes[id];
	message = create_entry(dictionary, LOCATIONS);
	message->mapping_index = add_mapping(dictionary, location);
	message->address = location->offset;
	set_attribute(dictionary, &message->attribute_indices, &message->n_attribute_indices, "profile.frame.type",
		      frame_type_of(profile, location));

	for (guint32 line = location->line; (line = profile_line(profile, line)->caller);)
		depth++;
	MESSAGE_ALLOCATE(dictionary->pool, message, lines, depth);
	for (guint32 i = 0, line = location->line; i < depth; i++, line = profile_line(profile, line)->caller) {
		g_autofree char *name = frame_name(profile, location, line, &(struct view){});

		message->lines[i] = create_line(dictionary, name, profile_line(profile, line));
	}
	return dictionary->location_indexes[id] = add_entry(dictionary, LOCATIONS, message);
}

static gint32 add_no_stack_location(OtlpDictionary *dictionary)
{
	Otlp__Location *message = create_entry(dictionary, LOCATIONS);

	MESSAGE_ALLOCATE(dictionary->pool, message, lines, 1);
	message->lines[0] = create_line(dictionary, FRAME_NO_STACK, &(struct line){});
	return add_entry(dictionary, LOCATIONS, message);
}

gint32 otlp_dictionary_add_stack(OtlpDictionary *dictionary, guint32 stack)
{
	const Profile *profile = dictionary->profile;
	Otlp__Stack *message;
	gsize depth = 1;

	if (dictionary->stack_indexes[stack])
		return dictionary->stack_indexes[stack];
	message = create_entry(dictionary, STACKS);

	for (guint32 id = stack; (id = profile_stack(profile, id)->caller);)
		depth++;
	MESSAGE_ALLOCATE(dictionary->pool, message, location_indices, depth);
	for (guint32 i = 0, id = stack; i < depth; i++, id = profile_stack(profile, id)->caller)
		message->location_indices[i] = id ? add_location(dictionary, profile_stack(profile, id)->location)
						  : add_no_stack_location(dictionary);
	return dictionary->stack_indexes[stack] = add_entry(dictionary, STACKS, message);
}

static ProtobufCBinaryData read_hex(MessagePool *pool, const char *text, gsize size)
{
	guint8 *bytes = message_pool_array(pool, size, 1);

	for (gsize i = 0; *text && i < size; i++)
		bytes[i] = g_ascii_xdigit_value(text[2 * i]) << 4 | g_ascii_xdigit_value(text[2 * i + 1]);
	return (ProtobufCBinaryData){ size, bytes };
}

/* An empty id gives zeros. */
static gint32 add_link(OtlpDictionary *dictionary, const char *trace_id, const char *span_id)
{
	Otlp__Link *link = create_entry(dictionary, LINKS);

	link->trace_id = read_hex(dictionary->pool, trace_id, TRACE_ID_BYTES);
	link->span_id = read_hex(dictionary->pool, span_id, SPAN_ID_BYTES);
	return add_entry(dictionary, LINKS, link);
}

static gboolean is_hex(const char *text, gsize size)
{
	return strspn(text, "0123456789abcdefABCDEF") == 2 * size && !text[2 * size];
}

gint32 otlp_dictionary_add_link(OtlpDictionary *dictionary, const char *trace_id, const char *span_id)
{
	return is_hex(trace_id, TRACE_ID_BYTES) && is_hex(span_id, SPAN_ID_BYTES)
		       ? add_link(dictionary, trace_id, span_id)
		       : 0;
}

static void *entries_of(const OtlpDictionary *dictionary, enum table table, size_t *count)
{
	*count = dictionary->messages[table]->len;
	return dictionary->messages[table]->pdata;
}

Otlp__Dictionary *otlp_dictionary_message(OtlpDictionary *dictionary)
{
	Otlp__Dictionary *message = message_pool_message(dictionary->pool, &otlp__dictionary__descriptor);

	message->mapping_table = entries_of(dictionary, MAPPINGS, &message->n_mapping_table);
	message->location_table = entries_of(dictionary, LOCATIONS, &message->n_location_table);
	message->function_table = entries_of(dictionary, FUNCTIONS, &message->n_function_table);
	message->link_table = entries_of(dictionary, LINKS, &message->n_link_table);
	message->attribute_table = entries_of(dictionary, ATTRIBUTES, &message->n_attribute_table);
	message->stack_table = entries_of(dictionary, STACKS, &message->n_stack_table);

	MESSAGE_ALLOCATE(dictionary->pool, message, string_table, intern_count(dictionary->strings));
	for (gsize i = 0; i < message->n_string_table; i++)
		message->string_table[i] = (char *)intern_key(dictionary->strings, i + 1, NULL);
	return message;
}

OtlpDictionary *otlp_dictionary_create(const Profile *profile, MessagePool *pool)
{
	OtlpDictionary *dictionary = g_new(OtlpDictionary, 1);

	*dictionary = (OtlpDictionary){ .profile = profile,
					.pool = pool,
					.strings = intern_create(),
					.location_indexes = g_new0(gint32, intern_count(profile->locations) + 1),
					.stack_indexes = g_new0(gint32, intern_count(profile->stacks) + 1) };
	otlp_dictionary_add_string(dictionary, "");
	for (enum table table = 0; table < TABLE_COUNT; table++) {
		dictionary->packed[table] = intern_create();
		dictionary->messages[table] = g_ptr_array_new();
		if (table == LINKS)
			add_link(dictionary, "", "");
		else
			add_entry(dictionary, table, create_entry(dictionary, table));
	}
	return dictionary;
}

void otlp_dictionary_destroy(OtlpDictionary *dictionary)
{
	for (enum table table = 0; table < TABLE_COUNT; table++) {
		intern_destroy(dictionary->packed[table]);
		g_ptr_array_unref(dictionary->messages[table]);
	}
	intern_destroy(dictionary->strings);
	g_free(dictionary->location_indexes);
	g_free(dictionary->stack_indexes);
	g_free(dictionary);
}
