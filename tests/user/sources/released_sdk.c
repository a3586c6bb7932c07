// SPDX-License-Identifier: GPL-2.0
/* The SDK as it was released. A changed type does not compile, and a lost function does not link. */
#include <kstrobe/sdk.h>

int (*key)(const char *) = kstrobe_key;
void (*set_text)(int, const char *, size_t) = kstrobe_set_text;
void (*set_number)(int, int64_t) = kstrobe_set_number;
void (*unset)(int) = kstrobe_unset;
void (*unset_all)(void) = kstrobe_unset_all;
int (*label)(const char *, const char *) = kstrobe_label;
int (*label_number)(const char *, int64_t) = kstrobe_label_number;
void (*span_begin)(const char *, uint64_t) = kstrobe_span_begin;
void (*span_end)(void) = kstrobe_span_end;
void (*request_suspend)(struct kstrobe_request *) = kstrobe_request_suspend;
void (*request_resume)(const struct kstrobe_request *) = kstrobe_request_resume;

_Static_assert(sizeof(struct kstrobe_request) == 128 && _Alignof(struct kstrobe_request) == 8, "callers allocate it");

int main(void)
{
	return key("first");
}
