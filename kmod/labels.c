// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>
#include <uapi/kstrobe_sdk.h>

#include "arch/arch.h"
#include "labels.h"

/* A descriptor's argument is a small offset or a pointer, and nothing is mapped this low. */
#define MAX_STATIC_TLS_BYTES SZ_4M
#define TLS_VECTOR_STRIDE    16

struct custom_string {
	u64 length, address;
};

struct custom_set {
	u64 storage, count;
};

struct otel_header {
	u8 trace_id[16], span_id[8];
	u8 valid, trace_flags;
	u16 attribute_bytes;
};

struct writer {
	u8 *at, *end;
};

/* 0 if it is not in memory. */
static u64 read_word(u64 address)
{
	u64 word;

	return address && arch_copy_from_user(&word, address, sizeof(word)) ? word : 0;
}

/* 0 if the thread has not used the module's variables yet. */
static u64 find_block(unsigned long thread_pointer, u64 module)
{
	u64 vector = read_word(arch_tls_vector_pointer(thread_pointer)), block;

	if (!vector || !module || module > read_word(vector - TLS_VECTOR_STRIDE))
		return 0;
	block = read_word(vector + module * TLS_VECTOR_STRIDE);
	return block == U64_MAX ? 0 : block;
}

/* Each gives 0 until the loader has filled the slot. */
static u64 find_base(const struct kstrobe_labels *place, unsigned long thread_pointer)
{
	u64 word, block;

	switch (place->access) {
	case KSTROBE_TLS_POINTER:
		return thread_pointer;
	case KSTROBE_TLS_OFFSET:
		word = read_word(place->slot);
		return word ? thread_pointer + word : 0;
	case KSTROBE_TLS_DESCRIPTOR:
		word = read_word(place->slot + sizeof(u64));
		if ((s64)word < MAX_STATIC_TLS_BYTES)
			return word ? thread_pointer + word : 0;
		block = find_block(thread_pointer, read_word(word));
		return block ? block + read_word(word + sizeof(u64)) : 0;
	default:
		return find_block(thread_pointer, read_word(place->slot));
	}
}

/* Returns where its key goes, with its value behind that, or NULL if there is no room. */
static u8 *begin_label(const struct writer *writer, u8 type, u8 key_bytes, u16 value_bytes)
{
	struct kstrobe_label label = { type, key_bytes, value_bytes };

	if (writer->end - writer->at < sizeof(label) + key_bytes + value_bytes)
		return NULL;
	memcpy(writer->at, &label, sizeof(label));
	return writer->at + sizeof(label);
}

static void put_label(struct writer *writer, u8 type, const void *key, u8 key_bytes, const void *value, u16 value_bytes)
{
	u8 *to = begin_label(writer, type, key_bytes, value_bytes);

	if (!to)
		return;
	memcpy(to, key, key_bytes);
	memcpy(to + key_bytes, value, value_bytes);
	writer->at = to + key_bytes + value_bytes;
}

/* The same, from user memory. A label that is not all there is left out. */
static void copy_label(struct writer *writer, u8 type, struct custom_string key, struct custom_string value)
{
	u8 *to = begin_label(writer, type, key.length, value.length);

	if (to && (!key.length || arch_copy_from_user(to, key.address, key.length)) &&
	    (!value.length || arch_copy_from_user(to + key.length, value.address, value.length)))
		writer->at = to + key.length + value.length;
}

static bool read_sdk_value(struct kstrobe_sdk_value *value, u64 address)
{
	return arch_copy_from_user(value, address, sizeof(*value)) && value->length <= sizeof(value->bytes) &&
	       (value->type == KSTROBE_LABEL_TEXT || value->type == KSTROBE_LABEL_NUMBER);
}

static void read_sdk(struct writer *writer, u64 variable)
{
	struct kstrobe_sdk_value name, value;
	struct kstrobe_thread_header header;

	if (!arch_copy_from_user(&header, variable, sizeof(header)) || header.magic != KSTROBE_SDK_MAGIC)
		return;
	if (header.span.ring)
		put_label(writer, KSTROBE_LABEL_SPAN, "", 0, &header.span, sizeof(header.span));

	for (unsigned int key = 0; key < KSTROBE_SDK_KEYS && read_sdk_value(&name, header.keys + key * sizeof(name));
	     key++)
		if (read_sdk_value(&value,
				   variable + offsetof(struct kstrobe_thread_labels, values) + key * sizeof(value)))
			put_label(writer, value.type, name.bytes, name.length, value.bytes, value.length);
}

static void read_custom(struct writer *writer, u64 variable)
{
	struct custom_string label[2];
	struct custom_set set;
	u64 address = read_word(variable);

	if (!address || !arch_copy_from_user(&set, address, sizeof(set)))
		return;
	for (u64 i = 0; i < min_t(u64, set.count, KSTROBE_MAX_LABELS); i++) {
		if (!arch_copy_from_user(label, set.storage + i * sizeof(label), sizeof(label)))
			return;
		label[0].length = min_t(u64, label[0].length, KSTROBE_MAX_LABEL_KEY_BYTES);
		label[1].length = min_t(u64, label[1].length, KSTROBE_MAX_LABEL_TEXT_BYTES);
		if (label[0].address && label[1].address)
			copy_label(writer, KSTROBE_LABEL_TEXT, label[0], label[1]);
	}
}

static void read_otel(struct writer *writer, u64 variable)
{
	struct custom_string record = { .address = read_word(variable) };
	struct otel_header header;

	if (!record.address || !arch_copy_from_user(&header, record.address, sizeof(header)) || header.valid != 1)
		return;
	record.length = min_t(u64, sizeof(header) + header.attribute_bytes, KSTROBE_MAX_OTEL_BYTES);
	copy_label(writer, KSTROBE_LABEL_OTEL, (struct custom_string){}, record);
}

void *labels_read(const struct process_table *table, const struct kstrobe_sample *sample, unsigned long thread_pointer,
		  void *to)
{
	struct kstrobe_section *section = to;
	u8 *first = (u8 *)(section + 1);
	struct writer writer = { first, to + KSTROBE_MAX_LABELS_BYTES };

	for (unsigned int format = 0; format < KSTROBE_LABELS_FORMATS; format++) {
		const struct kstrobe_labels *place = process_table_find(table, format, sample);
		u64 base = place && thread_pointer ? find_base(place, thread_pointer) : 0;

		if (!base)
			continue;
		if (format == KSTROBE_LABELS_SDK)
			read_sdk(&writer, base + place->offset);
		else if (format == KSTROBE_LABELS_CUSTOM)
			read_custom(&writer, base + place->offset);
		else
			read_otel(&writer, base + place->offset);
	}

	if (writer.at == first)
		return to;
	*section = (struct kstrobe_section){ ALIGN(writer.at - (u8 *)to, 8), KSTROBE_SECTION_LABELS };
	memset(writer.at, 0, (u8 *)to + section->size - writer.at);
	return to + section->size;
}
