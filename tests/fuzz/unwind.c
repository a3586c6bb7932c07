// SPDX-License-Identifier: GPL-2.0
/* An ELF file, for its .eh_frame, its stubs and Go's table. A made-up stack is walked from all over its code. */
#include "daemon/symbolize/elf_layout.h"
#include "daemon/unwind/walk.h"
#include "tests/fuzz/shared/harness.h"

#define CODE_START  0x10000000U
#define CODE_BYTES  0x10000000U
#define STACK_START 0x7f000000U
#define STACK_WORDS 64
#define MAX_FRAMES  12
#define MAX_WALKS   64

struct stopped_thread {
	struct kstrobe_sample sample;
	guint64 pc;
	struct kstrobe_registers machine;
	guint64 registers[KSTROBE_MAX_REGISTERS];
	struct kstrobe_stack stack;
	guint64 words[STACK_WORDS];
};

static guint32 machine_of(const struct elf_layout *layout)
{
	if (layout->header.e_machine == EM_AARCH64)
		return KSTROBE_MACHINE_ARM64;
	return layout->word_bytes == 4 ? KSTROBE_MACHINE_X86_32 : KSTROBE_MACHINE_X86_64;
}

/* Its registers point into its stack, whose words point in turn further up and into the code. */
static void make_thread(struct stopped_thread *thread, const struct elf_layout *layout, const Elf64_Phdr *code)
{
	*thread = (struct stopped_thread){
		.sample = { .record.size = sizeof(*thread), .user_frames = 1 },
		.machine = { { sizeof(thread->machine) + sizeof(thread->registers), KSTROBE_SECTION_REGISTERS },
			     machine_of(layout),
			     0 },
		.stack = { { sizeof(thread->stack) + sizeof(thread->words), KSTROBE_SECTION_STACK }, STACK_START },
	};
	for (guint i = 0; i < KSTROBE_MAX_REGISTERS; i++)
		thread->registers[i] = STACK_START + (i % 4 == 3 ? 8 : 16);
	for (guint i = 0; i < STACK_WORDS; i++) {
		guint64 in_code = CODE_START + code->p_offset + i * 7 % code->p_filesz;

		thread->words[i] = i % 2 ? in_code : STACK_START + 8 * (i + 4);
		if (layout->word_bytes == 4)
			thread->words[i] = in_code << 32 | (guint32)thread->words[i];
	}
}

static void walk_from(Walker *walker, struct stopped_thread *thread, const AddressSpace *space, guint64 offset)
{
	guint64 frames[MAX_FRAMES], stack_pointers[MAX_FRAMES];
	struct walk walk = { .frames = frames, .stack_pointers = stack_pointers, .limit = MAX_FRAMES };

	thread->pc = CODE_START + offset;
	g_assert_true(walker_walk(walker, &thread->sample, space, &walk));
	g_assert_true(walk.placed >= 1 && walk.placed <= walk.count && walk.count <= MAX_FRAMES);
	g_assert_cmphex(frames[0], ==, thread->pc);
	g_assert_true(walk.flags != KSTROBE_SAMPLE_TRUNCATED || walk.count == MAX_FRAMES);
}

/* A byte of the header's padding makes it the vDSO, for which the walker knows more ways. */
static AddressSpace *map_file(const guint8 *bytes, gsize size, EhFrame *rules)
{
	const struct mapping_report report = { .start = CODE_START,
					       .end = CODE_START + CODE_BYTES,
					       .inode = 1,
					       .path = bytes[EI_PAD] ? PATH_VDSO : "/program" };
	AddressSpace *space = address_space_create();
	MappedFile *file;

	address_space_map(&space, &report);
	file = address_space_find(space, CODE_START)->file;
	file->rules = eh_frame_ref(rules);
	if (bytes[EI_PAD] && bytes[EI_CLASS] != ELFCLASS64)
		file->code = g_bytes_new(bytes, size);
	return space;
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	int fd = fuzz_file(bytes, size);
	g_autoptr(EhFrame) rules = eh_frame_read(fd);
	g_autoptr(AddressSpace) space = NULL;
	g_autoptr(Walker) walker = NULL;
	struct stopped_thread thread;
	struct elf_layout layout;
	const Elf64_Phdr *code;

	if (!rules)
		return;
	g_assert_true(elf_layout_read(fd, &layout));
	code = elf_layout_find_segment(&layout, PT_LOAD, PF_X);
	if (!code || !code->p_filesz)
		return;

	space = map_file(bytes, size, rules);
	walker = walker_create();
	make_thread(&thread, &layout, code);
	for (guint64 i = 0; i < MIN(code->p_filesz, MAX_WALKS); i++)
		walk_from(walker, &thread, space, code->p_offset + i * (code->p_filesz / MAX_WALKS + 1));
}
