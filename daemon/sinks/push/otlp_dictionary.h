/* SPDX-License-Identifier: GPL-2.0 */
/* The tables of an OTLP request. They hold each entry once, and only those that have been asked for. */
#pragma once

#include "lib/profile.h"
#include "lib/protobuf.h"
#include "otel/profiles.pb-c.h"

typedef struct otlp_dictionary OtlpDictionary;

/* Its messages are in @pool, and point into @profile. */
OtlpDictionary *otlp_dictionary_create(const Profile *profile, MessagePool *pool);
void otlp_dictionary_destroy(OtlpDictionary *dictionary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OtlpDictionary, otlp_dictionary_destroy)

/* Each gives an index. */
gint32 otlp_dictionary_add_string(OtlpDictionary *dictionary, const char *text);
gint32 otlp_dictionary_add_attribute(OtlpDictionary *dictionary, const char *key, Otlp__Value *value);
gint32 otlp_dictionary_add_stack(OtlpDictionary *dictionary, guint32 stack);

/* Of ids in hex. 0 unless both are whole. */
gint32 otlp_dictionary_add_link(OtlpDictionary *dictionary, const char *trace_id, const char *span_id);

/* Valid until something is added, or @dictionary is destroyed. */
Otlp__Dictionary *otlp_dictionary_message(OtlpDictionary *dictionary);

Otlp__Value *otlp_dictionary_text(OtlpDictionary *dictionary, const char *text);
