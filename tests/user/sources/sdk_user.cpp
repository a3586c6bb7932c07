// SPDX-License-Identifier: GPL-2.0
// Uses the SDK from C++, with no profiler. After the first span, any system call but write and exit kills it.
#include <cerrno>
#include <cstdio>
#include <string>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <kstrobe/sdk.h>

static bool forbid_system_calls()
{
	// Where the clock cannot be read from the vDSO, it is a system call.
	sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	sock_fprog program = { sizeof(rules) / sizeof(*rules), rules };

	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static void show(const char *what, int result)
{
	std::printf("%s %d%s\n", what, result, result >= 0 ? "" : errno == ENOSPC ? " ENOSPC" : " EINVAL");
}

int main()
{
	const std::string text(1000, 'x');
	kstrobe_request request = {};

	show("empty", kstrobe_key(""));
	show("long", kstrobe_key(text.c_str()));
	errno = EXDEV;
	kstrobe_span_begin("first", 1);
	if (errno != EXDEV || !forbid_system_calls())
		return 1;

	for (char name[] = "a"; *name < 'p'; ++*name)
		kstrobe_label_number(name, *name);
	show("last", kstrobe_label("p", text.c_str()));
	show("more", kstrobe_key("q"));
	show("again", kstrobe_label("b", nullptr));
	for (int key = -1; key <= 16; key++)
		for (size_t length = 0; length < 100; length++)
			kstrobe_set_text(key, text.data(), length);

	kstrobe_request_resume(&request);
	for (int depth = 0; depth < 100; depth++)
		kstrobe_span_begin(nullptr, 0);
	for (int depth = 0; depth < 200; depth++)
		kstrobe_span_end();
	std::fflush(stdout);
	_exit(0);
}
