// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "daemon/doctor/checks.h"

#define OLDEST_KERNEL "6.1"

struct finding *check_kernel_release(const Host *host)
{
	if (!*host->release)
		return finding_remedy(finding_create(VERDICT_OBSTACLE, "/proc is not mounted"),
				      "run `mount -t proc proc /proc`");

	if (strverscmp(host->release, OLDEST_KERNEL) < 0)
		return finding_remedy(
			finding_create(VERDICT_OBSTACLE, "Linux %s is too old for the module", host->release),
			"boot Linux " OLDEST_KERNEL " or later, or use `--source perf`");

	return finding_create(VERDICT_OK, "Linux %s", host->release);
}

struct finding *check_container(const Host *host)
{
	gboolean marked = host_has(host, "/.dockerenv") || host_has(host, "/run/.containerenv") ||
			  host_has(host, "/run/systemd/container") || host_has(host, "/run/secrets/kubernetes.io");

	/* A container that was given the host's modules can be diagnosed like the host. */
	if (!marked || host->loaded || host_has(host, "/lib/modules/%s", host->release))
		return NULL;

	return finding_remedy(
		finding_create(VERDICT_OBSTACLE, "this is a container, and its host has not loaded the module"),
		"install kstrobe on the host, run `modprobe kstrobe` there, and start the container with "
		"`--device " KSTROBE_DEVICE " --cap-add SYS_ADMIN`");
}

struct finding *check_module_loading(const Host *host)
{
	if (!host_has(host, "/proc/modules"))
		return finding_remedy(finding_create(VERDICT_OBSTACLE, "this kernel cannot load modules"),
				      "boot one built with CONFIG_MODULES, or use `--source perf`");

	if (host_says(host, "/proc/sys/kernel/modules_disabled", "1"))
		return finding_remedy(
			finding_create(VERDICT_OBSTACLE, "kernel.modules_disabled forbids loading until the next boot"),
			"to load the module before it is set, run "
			"`echo kstrobe >/etc/modules-load.d/kstrobe.conf` and reboot");

	return NULL;
}

struct finding *check_lockdown(const Host *host)
{
	if (!host_locked_down(host, "confidentiality"))
		return NULL;

	return finding_remedy(
		finding_create(VERDICT_OBSTACLE, "the kernel is locked down for confidentiality, which bars profiling"),
		"boot with `lockdown=integrity` instead");
}
