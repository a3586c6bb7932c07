// SPDX-License-Identifier: GPL-2.0
/* The leaf, and then each label's key, a byte that says whether it is text, and its value. An empty key ends them. */
#include "daemon/window_reading.h"

#include <string.h>

static guint count_labels(const struct reading *reading)
{
	guint count = 0;

	while (count < READING_MAX_LABELS && reading->labels[count].key)
		count++;
	return count;
}

gsize window_reading_bytes(const struct reading *reading)
{
	gsize bytes = sizeof(struct kstrobe_section) + strlen(reading->leaf ?: "") + 2;

	for (guint i = 0; i < count_labels(reading); i++) {
		const struct reading_label *label = &reading->labels[i];

		bytes += strlen(label->key) + 2 + (label->text ? strlen(label->text) + 1 : sizeof(label->number));
	}
	return (bytes + 7) / 8 * 8;
}

guint8 *window_reading_write(const struct reading *reading, guint8 *to)
{
	const struct kstrobe_section section = { window_reading_bytes(reading), SECTION_READING };
	char *at = mempcpy(memset(to, 0, section.size), &section, sizeof(section));

	at = stpcpy(at, reading->leaf ?: "") + 1;
	for (guint i = 0; i < count_labels(reading); i++) {
		const struct reading_label *label = &reading->labels[i];

		at = stpcpy(at, label->key) + 1;
		*at++ = label->text ? 1 : 0;
		at = label->text ? stpcpy(at, label->text) + 1 : mempcpy(at, &label->number, sizeof(label->number));
	}
	return to + section.size;
}

static const char *take_text(const char **at)
{
	const char *text = *at;

	*at += strlen(text) + 1;
	return text;
}

void window_reading_read(const struct kstrobe_section *section, struct reading *reading)
{
	const char *at = section ? (const char *)(section + 1) : "\0", *leaf = take_text(&at);

	*reading = (struct reading){ .leaf = *leaf ? leaf : NULL };
	for (struct reading_label *label = reading->labels; *at; label++) {
		label->key = take_text(&at);
		if (*at++) {
			label->text = take_text(&at);
		} else {
			memcpy(&label->number, at, sizeof(label->number));
			at += sizeof(label->number);
		}
	}
}
