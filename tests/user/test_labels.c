// SPDX-License-Identifier: GPL-2.0
/* What labels are made from: the paths of cgroups, and the executables of processes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "daemon/labels/cgroup_path.h"
#include "daemon/maps/processes.h"

#define ID	  "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER	  "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define UID	  "11111111-2222-3333-4444-55555555555a"
#define UID_SLICE "11111111_2222_3333_4444_55555555555a.slice"
#define HASH	  "00112233445566778899aabbccddeeff"
#define BURSTABLE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UID_SLICE
#define USER	  "/user.slice/user-1000.slice"
/* No process can have it, so /proc adds nothing. */
#define PID 5000000

static void layouts_of_cgroups(void **state G_GNUC_UNUSED)
{
	static const struct {
		const char *path, *unit, *container, *pod;
	} cases[] = {
		{ "/", "", "", "" },
		{ "", "", "", "" },
		{ "/init.scope", "init.scope", "", "" },
		{ "/system.slice", "", "", "" },
		{ "/system.slice/nginx.service", "nginx.service", "", "" },
		{ "/system.slice/_cpu.service", "cpu.service", "", "" },
		{ "/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service", "", "" },
		{ "/system.slice/systemd-udevd.service/udev/fake.service", "systemd-udevd.service", "", "" },
		{ "/system.slice/a\\x2db\xff\n.service", "a\\x2db\xff\n.service", "", "" },
		{ "/jobs/batch.service", "", "", "" },
		{ USER "/session-3.scope", "session-3.scope", "", "" },
		{ USER "/user@1000.service/app.slice/editor.service", "editor.service", "", "" },
		{ USER "/user@1000.service/app.slice", "user@1000.service", "", "" },
		{ "/docker/" ID, "", ID, "" },
		{ "/docker/" ID "/system.slice/cron.service", "", ID, "" },
		{ "/docker/" OTHER "/docker/" ID, "", ID, "" },
		{ "/docker/" ID "0", "", "", "" },
		{ "/system.slice/docker.service", "docker.service", "", "" },
		{ "/system.slice/docker-" ID ".scope", "docker-" ID ".scope", ID, "" },
		{ "/system.slice/" ID ".service", ID ".service", "", "" },
		{ "/system.slice/run-docker-" ID ".mount", "run-docker-" ID ".mount", "", "" },
		{ "/default/" ID, "", ID, "" },
		{ "/system.slice/nerdctl-" ID ".scope", "nerdctl-" ID ".scope", ID, "" },
		{ "/machine.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope", ID, "" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope", "", "" },
		{ USER "/user@1000.service/user.slice/libpod-" ID ".scope", "libpod-" ID ".scope", ID, "" },
		{ "/system.slice/web.service/libpod-payload-" ID, "web.service", ID, "" },
		{ "/machine.slice/machine-libpod_pod_" OTHER ".slice/libpod-" ID ".scope", "libpod-" ID ".scope", ID,
		  OTHER },
		{ "/libpod_parent/libpod-" ID, "", ID, "" },
		{ "/libpod_parent/" OTHER "/libpod-" ID, "", ID, OTHER },
		{ "/libpod_parent/" OTHER "/conmon", "", "", OTHER },
		{ "/lxc.payload.web/system.slice/cron.service", "", "web", "" },
		{ "/lxc.payload/web", "", "web", "" },
		{ "/lxc/101/ns/init.scope", "", "101", "" },
		{ "/lxc.monitor.web", "", "", "" },
		{ "/notlxc/web", "", "", "" },
		{ "/kubepods/pod" UID "/" ID, "", ID, UID },
		{ "/kubepods/besteffort/pod" UID "/crio-" ID, "", ID, UID },
		{ "/kubepods/burstable/pod" HASH "/" ID, "", ID, HASH },
		{ BURSTABLE, "", "", UID },
		{ BURSTABLE "/cri-containerd-" ID ".scope", "cri-containerd-" ID ".scope", ID, UID },
		{ BURSTABLE "/crio-" ID ".scope/container", "crio-" ID ".scope", ID, UID },
		{ BURSTABLE "/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope", "", UID },
		{ "/system.slice/containerd.service/kubepods-pod" UID_SLICE ":cri-containerd:" ID, "containerd.service",
		  ID, UID },
	};

	for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(CgroupOwners) owners;
		g_autofree char *found = NULL, *wanted = NULL;

		cgroup_path_parse(cases[i].path, &owners);
		found = g_strjoin(" ", cases[i].path, owners.unit ?: "", owners.container ?: "", owners.pod ?: "",
				  NULL);
		wanted = g_strjoin(" ", cases[i].path, cases[i].unit, cases[i].container, cases[i].pod, NULL);
		assert_string_equal(found, wanted);
	}
}

static void slice_is_the_systems_innermost(void **state G_GNUC_UNUSED)
{
	g_auto(CgroupOwners) user, container;

	cgroup_path_parse(USER "/user@1000.service/app.slice/editor.service", &user);
	cgroup_path_parse("/docker/" ID "/system.slice", &container);
	assert_string_equal(user.slice, "user-1000.slice");
	assert_null(container.slice);
}

static void map(Processes *processes, pid_t pid, const char *path)
{
	processes_map(processes, pid, &(struct mapping_report){ .start = 1, .end = 2, .inode = 1, .path = path });
}

static Image *image_of(Processes *processes, pid_t pid)
{
	return processes_find_image(processes, &(struct kstrobe_task){ .pid = pid, .tid = pid });
}

static void executable_follows_fork_exec_and_exit(void **state G_GNUC_UNUSED)
{
	Processes *processes = processes_create();
	Image *within_exec;

	processes_exec(processes, PID, 1);
	within_exec = image_of(processes, PID);
	map(processes, PID, "/a (deleted)");
	map(processes, PID, "/ld.so");
	assert_string_equal(image_executable(within_exec), "/a");

	processes_fork(processes, PID, PID + 1, 2);
	assert_string_equal(image_executable(image_of(processes, PID + 1)), "/a");
	processes_exec(processes, PID + 1, 3);
	map(processes, PID + 1, "/b");
	processes_exit(processes, PID + 1);
	assert_string_equal(image_executable(image_of(processes, PID + 1)), "/b");

	processes_fork(processes, PID, PID + 1, 4);
	assert_string_equal(image_executable(image_of(processes, PID + 1)), "/a");
	processes_destroy(processes);
}

static void lost_records_lend_no_executable(void **state G_GNUC_UNUSED)
{
	g_autofree char *own = g_file_read_link("/proc/self/exe", NULL);
	Processes *processes = processes_create();

	processes_exec(processes, getpid(), 1);
	map(processes, getpid(), "/before_a_missed_exec");
	processes_exec(processes, PID, 1);
	processes_doubt_all(processes);
	map(processes, PID, "/ld.so");

	assert_null(image_executable(image_of(processes, PID)));
	assert_string_equal(image_executable(image_of(processes, getpid())), own);
	processes_destroy(processes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layouts_of_cgroups),
		cmocka_unit_test(slice_is_the_systems_innermost),
		cmocka_unit_test(executable_follows_fork_exec_and_exit),
		cmocka_unit_test(lost_records_lend_no_executable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
