// SPDX-License-Identifier: GPL-2.0
/* The stacks of a script that runs for long. */
#include "daemon/capture/clock.h"
#include "daemon/script/stacks.h"
#include "tests/user/profiles.h"

/* Above the kernel's highest. */
#define PID	(1 << 23)
#define ADDRESS 0x1000

/* Their tables of lines are more than there is room for at one time. */
#define FUNCTIONS 5000

static void tell_of_function(Stacks *stacks, guint64 id, guint64 time_ns)
{
	struct {
		struct kstrobe_python_code code;
		char name[8];
		guint8 lines[KSTROBE_MAX_PYTHON_LINES_BYTES];
	} told = { .code = { .record = { .size = sizeof(told), .type = KSTROBE_RECORD_PYTHON_CODE, .time_ns = time_ns },
			     .code_id = id,
			     .name_bytes = strlen("f0000"),
			     .lines_bytes = sizeof(told.lines),
			     .name_width = 1,
			     .file_width = 1 } };

	g_snprintf(told.name, sizeof(told.name), "f%04u", (guint)id);
	stacks_add_record(stacks, &told.code.record);
}

static char *describe_hit(Stacks *stacks, guint64 id, guint64 time_ns)
{
	struct {
		struct kstrobe_sample sample;
		guint64 frame;
		struct kstrobe_python_stack python;
		struct kstrobe_python_step step;
	} hit = { .sample = { .record = { .size = sizeof(hit), .time_ns = time_ns },
			      .task = { .pid = PID, .tid = PID },
			      .user_frames = 1 },
		  .frame = ADDRESS,
		  .python.section = { sizeof(hit.python) + sizeof(hit.step), KSTROBE_SECTION_PYTHON },
		  .step = { .value = id, .type = KSTROBE_PYTHON_FRAME } };

	return stacks_describe(stacks, stacks_add_user(stacks, &hit.sample, 2), 0);
}

static void python_that_makes_a_function_each_second_keeps_its_names(void **state G_GNUC_UNUSED)
{
	Processes *processes = processes_create();
	Stacks *stacks = stacks_create(processes, TRUE);

	processes_exec(processes, PID, 0);
	processes_map(processes, PID, &(struct mapping_report){ .start = ADDRESS, .end = ADDRESS + 1, .path = "[v]" });
	g_free(describe_hit(stacks, 0, 0));

	for (guint id = 1; id <= FUNCTIONS; id++) {
		/* The module need not tell of one again for this long. */
		guint used = MAX(id, KSTROBE_PYTHON_CODE_SECONDS + 1) - KSTROBE_PYTHON_CODE_SECONDS;
		g_autofree char *expected = g_strdup_printf("\n[v]+0x0\nf%04u\n", used);
		g_autofree char *stack = NULL;

		tell_of_function(stacks, id, id * NS_PER_SECOND);
		stack = describe_hit(stacks, used, id * NS_PER_SECOND);
		assert_string_equal(stack, expected);
	}
	stacks_destroy(stacks);
	processes_destroy(processes);
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(python_that_makes_a_function_each_second_keeps_its_names),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
