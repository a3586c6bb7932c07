// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/sizes.h>

#include "arch/arch.h"
#include "python_code.h"

#define EPOCH_SHIFT 34
static_assert(BIT_ULL(EPOCH_SHIFT) < KSTROBE_PYTHON_CODE_SECONDS * (u64)NSEC_PER_SEC);

/* For one sample. What is left waits for the next. */
#define MAX_DESCRIBED_BYTES	SZ_64K
#define MAX_NMI_DESCRIBED_BYTES SZ_2K
/* A record can be short because its reads faulted, which took time. */
#define MIN_CHARGE_BYTES 512U

struct contents {
	u64 address;
	u16 bytes;
	u8 width;
};

/* 0 if it is not in memory. */
static u64 read_field(u64 object, u16 offset, size_t bytes)
{
	u64 value = 0;

	return object && arch_copy_from_user(&value, object + offset, bytes) ? value : 0;
}

static struct contents find_text(const struct kstrobe_python_layout *layout, u64 string)
{
	u32 state = read_field(string, layout->string_state, sizeof(u32)) >> layout->string_kind_bit;
	u32 width = state & PYTHON_STRING_KIND;
	u64 length;

	if (!(state & PYTHON_STRING_COMPACT) || !is_power_of_2(width))
		return (struct contents){ .width = 1 };
	length = min_t(u64, read_field(string, layout->string_length, sizeof(u64)),
		       KSTROBE_MAX_PYTHON_TEXT_BYTES / width);
	return (struct contents){ string + (state & PYTHON_STRING_ASCII ? layout->string_ascii_data
									: layout->string_other_data),
				  length * width, width };
}

static struct contents find_lines(const struct kstrobe_python_layout *layout, u64 bytes)
{
	return (struct contents){ bytes + layout->bytes_data,
				  min_t(u64, read_field(bytes, layout->bytes_length, sizeof(u64)),
					KSTROBE_MAX_PYTHON_LINES_BYTES) };
}

/* Returns how many bytes it has put at *@to, which it moves past them. */
static u16 copy_contents(void **to, struct contents contents)
{
	if (!contents.bytes || !arch_copy_from_user(*to, contents.address, contents.bytes))
		return 0;
	*to += contents.bytes;
	return contents.bytes;
}

/* Returns the record's size, or 0 if the ring is full. */
static u32 describe(const struct kstrobe_python_layout *layout, u64 id, u64 code, struct kstrobe_record header,
		    struct ring *ring)
{
	struct contents name = find_text(layout, read_field(code, layout->code_name, sizeof(u64)));
	struct contents file = find_text(layout, read_field(code, layout->code_file, sizeof(u64)));
	struct contents lines = find_lines(layout, read_field(code, layout->code_lines, sizeof(u64)));
	struct kstrobe_python_code *record;
	unsigned int cause;
	void *end;

	header.type = KSTROBE_RECORD_PYTHON_CODE;
	header.size = ALIGN(sizeof(*record) + name.bytes + file.bytes + lines.bytes, 8);
	record = ring_reserve(ring, header.size, &cause);
	if (!record)
		return 0;

	*record = (struct kstrobe_python_code){
		.record = header,
		.code_id = id,
		.first_line = read_field(code, layout->code_first_line, sizeof(s32)),
		.name_width = name.width,
		.file_width = file.width,
	};
	end = record + 1;
	record->name_bytes = copy_contents(&end, name);
	record->file_bytes = copy_contents(&end, file);
	record->lines_bytes = copy_contents(&end, lines);
	memset(end, 0, (void *)record + header.size - end);
	ring_commit(ring);
	return header.size;
}

void python_codes_begin(struct python_codes *codes, const struct kstrobe_sample *sample)
{
	codes->epoch = sample->record.time_ns >> EPOCH_SHIFT;
	codes->origin_id = sample->origin_id;
	codes->new_count = 0;
}

void python_codes_describe(struct python_codes *codes, const struct kstrobe_python_layout *layout,
			   const struct kstrobe_record *sample, struct ring *ring)
{
	u32 done = 0, bytes = 0;

	for (; done < codes->new_count && bytes < (in_nmi() ? MAX_NMI_DESCRIBED_BYTES : MAX_DESCRIBED_BYTES); done++) {
		u32 size = describe(layout, codes->new[done].id, codes->new[done].address, *sample, ring);

		if (!size)
			break;
		bytes += max(size, MIN_CHARGE_BYTES);
	}
	for (; done < codes->new_count; done++)
		memset(codes->told[codes->new[done].id % PYTHON_TOLD_PAIRS], 0, sizeof(*codes->told));
}
