// SPDX-License-Identifier: GPL-2.0
#include "daemon/labels/thread_labels.h"

#include <string.h>

#include "daemon/labels/otel.h"

/* Comes before a key that would pass for one of ours: those below, and any that begins as later ones will. */
#define PROGRAM_PREFIX "app."
#define OWN_PREFIX     "kstrobe."

static const char *const own_keys[] = {
	"arch",
	"binary",
	"call",
	"call.latency",
	"cgroup",
	"container",
	"cpu",
	"executable",
	"file",
	"function",
	"gpu.block",
	"gpu.grid",
	"heap.snapshot",
	"host",
	"kernel",
	"kind",
	"line",
	"lock",
	"lock_kind",
	"next_pid",
	"next_thread",
	"next_tid",
	"pid",
	"pod",
	"reason",
	"request.latency",
	"request.unfinished",
	"run",
	"service",
	"started_by",
	"slice",
	"state",
	"thread",
	"tid",
	"time",
	"unit",
	"waker_pid",
	"waker_thread",
	"waker_tid",
	NULL,
};

struct item {
	struct kstrobe_label header;
	const guint8 *key, *value;
};

struct decoder {
	Profile *profile;
	struct label *labels;
	gsize count;
};

/* @item begins as zeros. */
static gboolean next_item(const struct kstrobe_section *section, struct item *item)
{
	const guint8 *at = item->value ? item->value + item->header.value_bytes : (const guint8 *)(section + 1);
	gsize left = (const guint8 *)section + section->size - at;

	if (left < sizeof(item->header))
		return FALSE;
	memcpy(&item->header, at, sizeof(item->header));
	if (!item->header.type ||
	    left - sizeof(item->header) < (gsize)item->header.key_bytes + item->header.value_bytes)
		return FALSE;
	item->key = at + sizeof(item->header);
	item->value = item->key + item->header.key_bytes;
	return TRUE;
}

static gboolean read_span(const struct kstrobe_section *section, struct kstrobe_thread_span *span)
{
	for (struct item item = {}; section && next_item(section, &item);) {
		if (item.header.type == KSTROBE_LABEL_SPAN && item.header.value_bytes >= sizeof(*span)) {
			memcpy(span, item.value, sizeof(*span));
			return TRUE;
		}
	}
	return FALSE;
}

gboolean thread_labels_find_span(const struct kstrobe_sample *sample, struct kstrobe_thread_span *span)
{
	return read_span(sample_section(sample, KSTROBE_SECTION_LABELS, 0), span);
}

static guint8 *put_item(guint8 *to, guint8 type, const char *key, const void *value, gsize value_bytes)
{
	const struct kstrobe_label header = { type, strlen(key), value_bytes };

	return mempcpy(mempcpy(mempcpy(to, &header, sizeof(header)), key, header.key_bytes), value, value_bytes);
}

static void put_request(struct span_labels *labels, const struct kstrobe_thread_span *span)
{
	labels->section = (struct kstrobe_section){ sizeof(*labels), KSTROBE_SECTION_LABELS };
	put_item(labels->request, KSTROBE_LABEL_SPAN, "", span, sizeof(*span));
}

void thread_labels_set_request(struct span_labels *labels, const struct kstrobe_sdk_value *name, guint64 id)
{
	struct kstrobe_thread_span span = { .serial = 1, .id = id };

	span.name.length = MIN(name->length, sizeof(name->bytes));
	memcpy(span.name.bytes, name->bytes, span.name.length);
	put_request(labels, &span);
}

void thread_labels_set_inner_span(struct span_labels *labels, const struct kstrobe_sdk_value *name, guint64 id)
{
	guint8 *end = put_item(labels->inner, KSTROBE_LABEL_TEXT, LABEL_SPAN, name->bytes,
			       MIN(name->length, sizeof(name->bytes)));

	if (id)
		put_item(end, KSTROBE_LABEL_NUMBER, LABEL_SPAN ".id", &id, sizeof(id));
	if (!labels->section.size)
		put_request(labels, &(struct kstrobe_thread_span){});
}

static guint32 add_bytes(Profile *profile, const void *bytes, gsize count)
{
	g_autofree char *text = g_utf8_make_valid(bytes, (gssize)count);

	return profile_add_string(profile, text);
}

/* NULL if the key is empty or has a label already, or there is no room. */
static struct label *add_label(struct decoder *decoder, const void *key, gsize key_bytes)
{
	g_autofree char *text = g_utf8_make_valid(key, (gssize)key_bytes);
	g_autofree char *lower = g_ascii_strdown(text, -1);
	gboolean is_ours = g_strv_contains(own_keys, lower) || g_str_has_prefix(lower, OWN_PREFIX);
	g_autofree char *name = g_strconcat(is_ours ? PROGRAM_PREFIX : "", text, NULL);
	guint32 id = decoder->count < THREAD_LABELS_MAX ? profile_add_string(decoder->profile, name) : 0;

	for (gsize i = 0; i < decoder->count; i++)
		if (decoder->labels[i].key == id)
			return NULL;
	if (!id)
		return NULL;
	decoder->labels[decoder->count] = (struct label){ .key = id };
	return &decoder->labels[decoder->count++];
}

static void add_text(struct decoder *decoder, const void *key, gsize key_bytes, const void *text, gsize text_bytes)
{
	struct label *label = add_label(decoder, key, key_bytes);

	if (label)
		label->text = add_bytes(decoder->profile, text, text_bytes);
}

static void add_number(struct decoder *decoder, const void *key, gsize key_bytes, const void *number)
{
	struct label *label = add_label(decoder, key, key_bytes);

	if (!label)
		return;
	label->text = LABEL_IS_NUMBER;
	memcpy(&label->number, number, sizeof(label->number));
}

static void add_attribute(void *decoder, const char *key, const void *text, gsize text_bytes)
{
	add_text(decoder, key, strlen(key), text, text_bytes);
}

gsize thread_labels_decode(const struct kstrobe_section *section, const Image *image, Profile *profile,
			   struct label labels[static THREAD_LABELS_MAX])
{
	struct decoder decoder = { profile, labels, 0 };
	struct kstrobe_thread_span span;

	for (struct item item = {}; next_item(section, &item);) {
		if (item.header.type == KSTROBE_LABEL_TEXT)
			add_text(&decoder, item.key, item.header.key_bytes, item.value, item.header.value_bytes);
		else if (item.header.type == KSTROBE_LABEL_NUMBER && item.header.value_bytes == sizeof(gint64))
			add_number(&decoder, item.key, item.header.key_bytes, item.value);
		else if (item.header.type == KSTROBE_LABEL_OTEL)
			otel_decode_record(item.value, item.header.value_bytes, image ? image_otel_keys(image) : NULL,
					   add_attribute, &decoder);
	}

	if (read_span(section, &span) && span.serial) {
		add_attribute(&decoder, LABEL_ENDPOINT, span.name.bytes,
			      MIN(span.name.length, sizeof(span.name.bytes)));
		if (span.id)
			add_number(&decoder, LABEL_REQUEST_ID, strlen(LABEL_REQUEST_ID), &span.id);
	}
	return decoder.count;
}
