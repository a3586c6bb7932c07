/* SPDX-License-Identifier: GPL-2.0 */
/* Changing a protobuf message's bytes mostly breaks its lengths, so that little of it is looked at. */
#pragma once

#include "lib/protobuf.h"

/* libFuzzer's hook, which a target defines by the next. */
size_t LLVMFuzzerCustomMutator(guint8 *bytes, size_t size, size_t room, guint seed);

/* Mostly gives one number or text of the message another value, and otherwise changes its bytes. Returns its size. */
gsize fuzz_mutate_message(const ProtobufCMessageDescriptor *descriptor, guint8 *bytes, gsize size, gsize room,
			  guint seed);
