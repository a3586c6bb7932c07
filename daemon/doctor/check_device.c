// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/capability.h>

#include "daemon/doctor/checks.h"

struct finding *check_loaded(const Host *host)
{
	if (host->loaded || !host->installed)
		return NULL;

	return finding_remedy(finding_create(VERDICT_OBSTACLE, "the module is installed but not loaded"),
			      "run `modprobe kstrobe` as root");
}

static struct finding *refuse_api(const Host *host)
{
	const struct kstrobe_hello *hello = &host->device.hello;
	gboolean ready = host->installed && !g_strcmp0(host->installed->version, KSTROBE_VERSION);

	return finding_remedy(finding_create(VERDICT_OBSTACLE,
					     "the loaded module, %s, speaks API %u.%u and record version %u, but this "
					     "program, " KSTROBE_VERSION ", needs API %u.%u and record version %u",
					     hello->version, hello->api_major, hello->api_minor, hello->record_version,
					     KSTROBE_API_MAJOR, KSTROBE_API_MINOR, KSTROBE_RECORD_VERSION),
			      "%srun " DEVICE_RELOAD,
			      ready ? ""
				    : "install the module of kstrobe " KSTROBE_VERSION " with `make install`, then ");
}

struct finding *check_versions(const Host *host)
{
	g_autofree char *version = host_read(host, "/sys/module/kstrobe/version");
	g_autofree char *srcversion = host_read(host, "/sys/module/kstrobe/srcversion");
	const struct module_file *file = host->installed && host->installed->version ? host->installed : NULL;
	const struct handshake *device = &host->device;

	if (!device->agreed && !device->open_errno && !device->hello_errno)
		return refuse_api(host);
	if (!version)
		return NULL;

	if (file && !g_str_equal(version, file->version))
		return finding_remedy(
			finding_create(VERDICT_WARNING,
				       "the old module is still loaded: version %s, while %s is installed", version,
				       file->version),
			"run " DEVICE_RELOAD);

	if (file && g_strcmp0(srcversion, file->srcversion))
		return finding_remedy(finding_create(VERDICT_WARNING,
						     "the old module is still loaded: another build of %s is installed",
						     version),
				      "run " DEVICE_RELOAD);

	if (!g_str_equal(version, KSTROBE_VERSION))
		return finding_remedy(
			finding_create(VERDICT_WARNING,
				       "the loaded module is version %s, and this program is " KSTROBE_VERSION,
				       version),
			"install the module of kstrobe " KSTROBE_VERSION
			" with `make install`, then run " DEVICE_RELOAD);

	return finding_create(VERDICT_OK, "the loaded module is %s, like this program", version);
}

static gboolean in_user_namespace(const Host *host)
{
	g_autofree char *map = host_read(host, "/proc/self/uid_map");

	return map && !g_regex_match_simple("^0 +0 +4294967295$", map, 0, 0);
}

static gboolean has_sys_admin(const Host *host)
{
	g_autofree char *status = host_read(host, "/proc/self/status");
	g_autofree char *mask = host_match(status, "^CapEff:\\s*([[:xdigit:]]+)$");

	return mask && (g_ascii_strtoull(mask, NULL, 16) & (1ULL << CAP_SYS_ADMIN));
}

static struct finding *explain_refusal(const Host *host)
{
	g_autofree char *status = host_read(host, "/proc/self/status");
	g_autofree char *user = host_match(status, "^Uid:\\s*\\d+\\s+(\\d+)");

	if (in_user_namespace(host))
		return finding_remedy(finding_create(VERDICT_OBSTACLE,
						     "no permission: " KSTROBE_DEVICE " is closed to user namespaces"),
				      "run this as the host's root, or start the container with `--userns=host`");

	if (host->device.open_errno == EACCES && g_strcmp0(user, "0"))
		return finding_remedy(finding_create(VERDICT_OBSTACLE, "no permission: " KSTROBE_DEVICE " is root's"),
				      "run this with `sudo`");

	if (!has_sys_admin(host))
		return finding_remedy(
			finding_create(VERDICT_OBSTACLE, "no permission: " KSTROBE_DEVICE " needs CAP_SYS_ADMIN"),
			"run this with `sudo`, or start the container with `--cap-add SYS_ADMIN`");

	if (host_locked_down(host, "confidentiality"))
		return NULL;

	return finding_remedy(finding_create(VERDICT_OBSTACLE, "no permission: lockdown, a device cgroup or a security "
							       "module bars " KSTROBE_DEVICE),
			      "`dmesg | tail` may say which; a container needs `--device " KSTROBE_DEVICE "`");
}

static struct finding *explain_missing_node(const Host *host)
{
	g_autofree char *numbers = host_read(host, "/sys/class/misc/kstrobe/dev");

	return finding_remedy(
		finding_create(VERDICT_OBSTACLE, "the module is loaded, but this /dev has no node for it"),
		"start the container with `--device " KSTROBE_DEVICE "`, or run `rm -f " KSTROBE_DEVICE
		" && mknod -m 600 " KSTROBE_DEVICE " c %s`",
		numbers ? g_strdelimit(numbers, ":", ' ') : "MAJOR MINOR");
}

struct finding *check_access(const Host *host)
{
	const struct handshake *device = &host->device;

	if (device->agreed)
		return finding_create(VERDICT_OK, KSTROBE_DEVICE " answers with API %u.%u", device->hello.api_major,
				      device->hello.api_minor);

	if (device->hello_errno)
		return finding_remedy(finding_create(VERDICT_OBSTACLE, KSTROBE_DEVICE " does not answer: %s",
						     g_strerror(device->hello_errno)),
				      "run `rm " KSTROBE_DEVICE "`, then " DEVICE_RELOAD);

	if (!device->open_errno)
		return NULL;
	if (host_lacks_device(host))
		return host->loaded ? explain_missing_node(host) : NULL;
	if (device->open_errno == EACCES || device->open_errno == EPERM)
		return explain_refusal(host);

	if (device->open_errno == EMFILE)
		return finding_remedy(finding_create(VERDICT_OBSTACLE,
						     "too many captures: the module allows %d at once",
						     KSTROBE_MAX_CAPTURES),
				      "end one of the programs that `fuser -v " KSTROBE_DEVICE "` lists");

	return finding_remedy(
		finding_create(VERDICT_OBSTACLE, "cannot open " KSTROBE_DEVICE ": %s", g_strerror(device->open_errno)),
		"`dmesg | tail` may say why");
}
