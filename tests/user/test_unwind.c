// SPDX-License-Identifier: GPL-2.0
/* The walker on a real process, at every instruction of its way; and on rules and stacks that are nonsense. */
#include <fcntl.h>
#include <elf.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "daemon/maps/file_open.h"
#include "daemon/maps/procfs.h"
#include "daemon/unwind/rule.h"
#include "daemon/unwind/stub.h"
#include "daemon/unwind/walk.h"

#define LIMIT	       256
#define RED_ZONE_BYTES 128
#define PAGE_BYTES     4096

struct x86_sample {
	struct kstrobe_sample header;
	guint64 pc;
	struct kstrobe_registers machine;
	guint64 registers[16];
	struct kstrobe_stack stack;
	guint64 words[KSTROBE_MAX_STACK_BYTES / sizeof(guint64)];
};

struct frames {
	guint64 addresses[LIMIT], stack_pointers[LIMIT];
	struct walk walk;
};

static int compare_numbers(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void on_signal(int number G_GNUC_UNUSED)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Its first calls go through the PLT and the loader's resolver. */
static void G_GNUC_NORETURN be_stepped(void)
{
	int numbers[] = { 5, 3, 9, 1, 7 };
	char text[64];

	signal(SIGUSR1, on_signal);
	ptrace(PTRACE_TRACEME, 0, 0, 0);
	raise(SIGSTOP);
	qsort(numbers, G_N_ELEMENTS(numbers), sizeof(*numbers), compare_numbers);
	g_snprintf(text, sizeof(text), "%d %f", numbers[0], 0.5);
	raise(SIGUSR1);
	_exit(0);
}

static AddressSpace *read_space(pid_t pid)
{
	AddressSpace *space = procfs_read_address_space(pid);

	for (guint i = 0; i < space->count; i++) {
		MappedFile *file = space->mappings[i].file;
		int fd = file->state == FILE_NEW ? file_open(file, &(struct file_witnesses){ .tasks = { pid } }) : -1;

		if (fd >= 0) {
			file->rules = eh_frame_read(fd);
			close(fd);
		}
	}
	return space;
}

static void take_sample(pid_t pid, struct x86_sample *sample)
{
	struct iovec pages[sizeof(sample->words) / PAGE_BYTES], to = { sample->words, sizeof(sample->words) };
	struct user_regs_struct r;
	guint64 start, bytes;

	assert_int_equal(ptrace(PTRACE_GETREGS, pid, 0, &r), 0);
	start = (r.rsp - RED_ZONE_BYTES) & -(guint64)PAGE_BYTES;
	for (gsize i = 0; i < G_N_ELEMENTS(pages); i++)
		pages[i] = (struct iovec){ GSIZE_TO_POINTER(start + i * PAGE_BYTES), PAGE_BYTES };
	bytes = process_vm_readv(pid, &to, 1, pages, G_N_ELEMENTS(pages), 0);

	sample->header =
		(struct kstrobe_sample){ .record.size = offsetof(struct x86_sample, words) + bytes, .user_frames = 1 };
	sample->pc = r.rip;
	sample->machine = (struct kstrobe_registers){
		.section = { sizeof(sample->machine) + sizeof(sample->registers), KSTROBE_SECTION_REGISTERS },
		.machine = KSTROBE_MACHINE_X86_64,
	};
	memcpy(sample->registers,
	       (guint64[]){ r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12,
			    r.r13, r.r14, r.r15 },
	       sizeof(sample->registers));
	sample->stack = (struct kstrobe_stack){ { sizeof(sample->stack) + bytes, KSTROBE_SECTION_STACK }, start };
}

static void walk_sample(Walker *walker, const struct x86_sample *sample, const AddressSpace *space,
			struct frames *frames)
{
	frames->walk =
		(struct walk){ .frames = frames->addresses, .stack_pointers = frames->stack_pointers, .limit = LIMIT };
	assert_true(walker_walk(walker, &sample->header, space, &frames->walk));
	assert_in_range(frames->walk.count, 1, LIMIT);
	assert_int_equal(frames->addresses[0], sample->pc);
}

/* One instruction calls, returns, or takes a signal's two frames; so all the other callers must be as they were. */
static void assert_follows(const struct frames *before, const struct frames *after)
{
	guint shared = MIN(before->walk.count, after->walk.count) - 1;

	assert_in_range(after->walk.count, before->walk.count - 1, before->walk.count + 2);
	assert_memory_equal(before->addresses + before->walk.count - shared,
			    after->addresses + after->walk.count - shared, shared * sizeof(guint64));
}

static void every_instruction_has_its_whole_stack(void **state G_GNUC_UNUSED)
{
	g_autofree struct x86_sample *sample = g_new(struct x86_sample, 1);
	g_autofree struct frames *frames = g_new(struct frames, 2);
	g_autoptr(Walker) walker = walker_create();
	g_autoptr(AddressSpace) space = NULL;
	guint steps = 0, signals = 0;
	pid_t pid = fork();
	int status;

	if (!pid)
		be_stepped();
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL), 0);
	space = read_space(pid);

	for (; WIFSTOPPED(status); steps++) {
		gboolean is_signalled = WSTOPSIG(status) == SIGUSR1;

		take_sample(pid, sample);
		walk_sample(walker, sample, space, &frames[steps % 2]);
		assert_int_equal(frames[steps % 2].walk.flags, 0);
		if (steps)
			assert_follows(&frames[!(steps % 2)], &frames[steps % 2]);

		signals += is_signalled;
		ptrace(PTRACE_SINGLESTEP, pid, 0, is_signalled ? SIGUSR1 : 0);
		assert_int_equal(waitpid(pid, &status, 0), pid);
	}
	assert_int_equal(status, 0);
	assert_int_equal(signals, 1);
	assert_true(steps > 1000);
}

static void damaged_rules_and_any_stack_give_a_bounded_walk(void **state G_GNUC_UNUSED)
{
	g_autofree struct x86_sample *sample = g_new0(struct x86_sample, 1);
	g_autofree struct frames *frames = g_new(struct frames, 1);
	g_autoptr(GRand) dice = g_rand_new_with_seed(2);
	g_autoptr(Walker) walker = walker_create();
	g_autofree char *original = NULL;
	const guint64 base = 1 << 30, stack = 1 << 20;
	guint with_callers = 0;
	gsize size;

	assert_true(g_file_get_contents("/bin/ls", &original, &size, NULL));
	for (int round = 0; round < 150; round++) {
		struct mapping_report report = { .start = base, .end = base + size, .inode = 1, .path = "/ls" };
		g_autoptr(AddressSpace) space = address_space_create();
		g_autofree char *damaged = g_memdup2(original, size);
		int fd = memfd_create("damaged", 0);

		for (int left = round * 20; left; left--)
			damaged[g_rand_int_range(dice, 0, (gint32)size)] = (char)g_rand_int(dice);
		assert_int_equal(write(fd, damaged, size), size);
		address_space_map(&space, &report);
		address_space_find(space, base)->file->rules = eh_frame_read(fd);
		close(fd);

		sample->header =
			(struct kstrobe_sample){ .record.size = offsetof(struct x86_sample, words) + PAGE_BYTES,
						 .user_frames = 1 };
		sample->machine = (struct kstrobe_registers){
			.section = { sizeof(sample->machine) + sizeof(sample->registers), KSTROBE_SECTION_REGISTERS },
			.machine = round % 4 ? KSTROBE_MACHINE_X86_64 : KSTROBE_MACHINE_X86_32,
		};
		sample->stack =
			(struct kstrobe_stack){ { sizeof(sample->stack) + PAGE_BYTES, KSTROBE_SECTION_STACK }, stack };
		for (gsize i = 0; i < PAGE_BYTES / sizeof(guint64); i++)
			sample->words[i] = g_rand_boolean(dice) ? base + g_rand_int(dice) % size
								: stack + g_rand_int(dice) % PAGE_BYTES;
		for (int left = 200; left; left--) {
			sample->pc = base + g_rand_int(dice) % size;
			for (gsize i = 0; i < G_N_ELEMENTS(sample->registers); i++)
				sample->registers[i] = stack + g_rand_int(dice) % 64 * sizeof(guint64);
			walk_sample(walker, sample, space, frames);
			with_callers += frames->walk.count > 2;
		}
	}
	assert_true(with_callers > 1000);
}

/* A file with no section headers, whose table is taken to reach to the end of its segment. */
static void rules_past_the_limit_are_not_read(void **state G_GNUC_UNUSED)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr load, pointer;
		guint8 encodings[4];
		gint32 distance;
	} file = { .header = { .e_ident = ELFMAG "\2", .e_phoff = sizeof(file.header), .e_phnum = 2 },
		   .load = { .p_type = PT_LOAD, .p_filesz = sizeof(file) + EH_FRAME_MAX_BYTES },
		   .pointer = { .p_type = PT_GNU_EH_FRAME, .p_offset = sizeof(file) - 8, .p_vaddr = sizeof(file) - 8 },
		   .encodings = { 1, 0x1b },
		   .distance = 4 };
	int fd = memfd_create("large", 0);

	assert_false(ftruncate(fd, 2L * EH_FRAME_MAX_BYTES));
	for (int excess = 0; excess < 2; excess++, file.load.p_filesz++) {
		g_autoptr(EhFrame) table = NULL;

		assert_int_equal(pwrite(fd, &file, sizeof(file), 0), sizeof(file));
		table = eh_frame_read(fd);
		assert_int_equal(eh_frame_is_partial(table), excess);
		assert_int_equal(eh_frame_bytes(table) < EH_FRAME_MAX_BYTES, excess);
	}
	close(fd);
}

#define ANY "\1\1\1\1"

static void stubs_without_rules_show_what_they_have_pushed(void **state G_GNUC_UNUSED)
{
	static const char classic[] = "\xff\x35" ANY "\xff\x25" ANY ANY "\xff\x25" ANY "\x68" ANY "\xe9" ANY;
	static const char x86_32[] = "\xff\xb3" ANY "\xff\xa3" ANY ANY "\xff\xa3" ANY "\x68" ANY "\xe9" ANY;
	static const char tracked[] = "\xff\x35" ANY "\xff\x25" ANY ANY "\xf3\x0f\x1e\xfa\x68" ANY "\xe9" ANY;
	static const char mold[] = "\xf3\x0f\x1e\xfa\x41\x53\xff\x35" ANY "\xff\x25" ANY;
	static const char arm64[] = "\xf0\x7b\xbf\xa9" ANY ANY ANY ANY ANY ANY ANY ANY ANY;
	static const char guarded[] = "\x5f\x24\x03\xd5\xf0\x7b\xbf\xa9" ANY;
	static const struct {
		const char *code;
		guint32 machine, offset, pushed;
	} places[] = {
		{ classic, KSTROBE_MACHINE_X86_64, 16, 0 }, { classic, KSTROBE_MACHINE_X86_64, 22, 0 },
		{ classic, KSTROBE_MACHINE_X86_64, 27, 8 }, { classic, KSTROBE_MACHINE_X86_64, 0, 8 },
		{ classic, KSTROBE_MACHINE_X86_64, 6, 16 }, { x86_32, KSTROBE_MACHINE_X86_32, 27, 4 },
		{ x86_32, KSTROBE_MACHINE_X86_32, 6, 8 },   { tracked, KSTROBE_MACHINE_X86_64, 20, 0 },
		{ tracked, KSTROBE_MACHINE_X86_64, 25, 8 }, { mold, KSTROBE_MACHINE_X86_64, 4, 0 },
		{ mold, KSTROBE_MACHINE_X86_64, 6, 8 },	    { mold, KSTROBE_MACHINE_X86_64, 12, 16 },
		{ arm64, KSTROBE_MACHINE_ARM64, 0, 0 },	    { arm64, KSTROBE_MACHINE_ARM64, 4, 16 },
		{ arm64, KSTROBE_MACHINE_ARM64, 16, 16 },   { arm64, KSTROBE_MACHINE_ARM64, 36, 0 },
		{ guarded, KSTROBE_MACHINE_ARM64, 4, 0 },   { guarded, KSTROBE_MACHINE_ARM64, 8, 16 },
		{ "", KSTROBE_MACHINE_X86_64, 27, 0 },
	};

	for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autoptr(GBytes) code = g_bytes_new_static(places[i].code, strlen(places[i].code));

		assert_int_equal(stub_pushed_bytes(machine_find(places[i].machine), code, places[i].offset),
				 places[i].pushed);
	}
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(every_instruction_has_its_whole_stack),
		cmocka_unit_test(rules_past_the_limit_are_not_read),
		cmocka_unit_test(stubs_without_rules_show_what_they_have_pushed),
		cmocka_unit_test(damaged_rules_and_any_stack_give_a_bounded_walk),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
