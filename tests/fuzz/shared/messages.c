// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/messages.h"

#include <string.h>

size_t LLVMFuzzerMutate(guint8 *bytes, size_t size, size_t room);

struct value {
	void *at;
	ProtobufCType type;
};

static gsize value_bytes(ProtobufCType type)
{
	switch (type) {
	case PROTOBUF_C_TYPE_BYTES:
		return sizeof(ProtobufCBinaryData);
	case PROTOBUF_C_TYPE_STRING:
	case PROTOBUF_C_TYPE_MESSAGE:
		return sizeof(void *);
	case PROTOBUF_C_TYPE_INT64:
	case PROTOBUF_C_TYPE_SINT64:
	case PROTOBUF_C_TYPE_UINT64:
	case PROTOBUF_C_TYPE_FIXED64:
		return sizeof(guint64);
	default:
		return sizeof(guint32);
	}
}

static void list_values(ProtobufCMessage *message, GArray *values)
{
	for (guint i = 0; message && i < message->descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
		gboolean is_repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
		gsize count = is_repeated ? G_STRUCT_MEMBER(gsize, message, field->quantifier_offset) : 1;
		guint8 *at = is_repeated ? G_STRUCT_MEMBER(guint8 *, message, field->offset)
					 : G_STRUCT_MEMBER_P(message, field->offset);

		for (; count--; at += value_bytes(field->type)) {
			if (field->type == PROTOBUF_C_TYPE_MESSAGE)
				list_values(*(ProtobufCMessage **)at, values);
			else if (field->type != PROTOBUF_C_TYPE_BYTES)
				g_array_append_vals(values, &(struct value){ at, field->type }, 1);
		}
	}
}

static void mutate_text(MessagePool *pool, char **text)
{
	gsize length = strlen(*text), room = length + 32;
	char *copy = memcpy(message_pool_array(pool, room + 1, 1), *text, length);

	copy[LLVMFuzzerMutate((guint8 *)copy, length, room)] = '\0';
	*text = copy;
}

/* Small ones are ids, and the rest lie about the powers of two at which sums go wrong. */
static guint64 pick_number(GRand *dice)
{
	static const guint8 powers[] = { 31, 32, 53, 62, 63 };
	guint64 power = G_GUINT64_CONSTANT(1) << powers[g_rand_int_range(dice, 0, G_N_ELEMENTS(powers))];

	return g_rand_boolean(dice) ? (guint64)g_rand_int_range(dice, -1, 12) : power + g_rand_int_range(dice, -2, 2);
}

gsize fuzz_mutate_message(const ProtobufCMessageDescriptor *descriptor, guint8 *bytes, gsize size, gsize room,
			  guint seed)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct value));
	ProtobufCMessage *message = seed % 4 ? message_pool_unpack(pool, descriptor, bytes, size, NULL) : NULL;
	guint64 number = pick_number(dice);
	struct value value;

	if (!message)
		return LLVMFuzzerMutate(bytes, size, room);

	list_values(message, values);
	value = g_array_index(values, struct value, g_rand_int_range(dice, 0, (gint32)values->len));
	if (value.type == PROTOBUF_C_TYPE_STRING)
		mutate_text(pool, value.at);
	else
		memcpy(value.at, &number, value_bytes(value.type));
	return protobuf_c_message_get_packed_size(message) <= room ? protobuf_c_message_pack(message, bytes) : size;
}
