/* SPDX-License-Identifier: GPL-2.0 */
/* The labels that a program has given its thread, from a sample's section. The program chose every byte of them. */
#pragma once

#include "daemon/capture/sample.h"
#include "daemon/maps/image.h"
#include "lib/profile.h"
#include "uapi/kstrobe_sdk.h"

#define THREAD_LABELS_MAX 96

/* FALSE if the thread has never had a span. */
gboolean thread_labels_find_span(const struct kstrobe_sample *sample, struct kstrobe_thread_span *span);

/* The section of a span that has ended. It begins as zeros. */
struct span_labels {
	struct kstrobe_section section;
	guint8 request[sizeof(struct kstrobe_label) + sizeof(struct kstrobe_thread_span)];
	guint8 inner[116];
};

/* Either may be left out, and they may come in any order. An id of 0 is none. */
void thread_labels_set_request(struct span_labels *labels, const struct kstrobe_sdk_value *name, guint64 id);
void thread_labels_set_inner_span(struct span_labels *labels, const struct kstrobe_sdk_value *name, guint64 id);

/* Fills @labels, and returns how many they are. None has the key of one of kstrobe's own. @image may be NULL. */
gsize thread_labels_decode(const struct kstrobe_section *section, const Image *image, Profile *profile,
			   struct label labels[static THREAD_LABELS_MAX]);
