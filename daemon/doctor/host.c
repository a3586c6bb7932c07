// SPDX-License-Identifier: GPL-2.0
#include "daemon/doctor/host.h"

#include <errno.h>

Host *host_create(const char *root, const struct handshake *device)
{
	Host *host = g_new0(Host, 1);

	host->root = g_strdup(root);
	host->device = *device;
	host->release = host_read(host, "/proc/sys/kernel/osrelease");
	host->loaded = host_has(host, "/sys/module/kstrobe");
	if (!host->release)
		host->release = g_strdup("");

	host->installed = module_file_find(root, host->release);
	host->dkms = dkms_read(root, host->release);
	return host;
}

void host_destroy(Host *host)
{
	dkms_destroy(host->dkms);
	g_clear_pointer(&host->installed, module_file_destroy);
	g_free(host->release);
	g_free(host->root);
	g_free(host);
}

gboolean host_lacks_device(const Host *host)
{
	int cause = host->device.open_errno;

	return cause == ENOENT || cause == ENODEV || cause == ENXIO;
}

gboolean host_locked_down(const Host *host, const char *level)
{
	g_autofree char *levels = host_read(host, "/sys/kernel/security/lockdown");
	g_autofree char *chosen = host_match(levels, "\\[(\\w+)\\]");

	return !g_strcmp0(chosen, level);
}

static G_GNUC_PRINTF(2, 0) char *locate(const Host *host, const char *path, va_list arguments)
{
	g_autofree char *inside = g_strdup_vprintf(path, arguments);

	return g_build_filename(host->root, inside, NULL);
}

gboolean host_has(const Host *host, const char *path, ...)
{
	g_autofree char *file = NULL;
	va_list arguments;

	va_start(arguments, path);
	file = locate(host, path, arguments);
	va_end(arguments);
	return g_file_test(file, G_FILE_TEST_EXISTS);
}

char *host_read(const Host *host, const char *path, ...)
{
	g_autofree char *file = NULL;
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, path);
	file = locate(host, path, arguments);
	va_end(arguments);

	if (!g_file_get_contents(file, &text, NULL, NULL))
		return NULL;
	return g_utf8_make_valid(g_strstrip(text), -1);
}

gboolean host_says(const Host *host, const char *path, const char *text)
{
	g_autofree char *found = host_read(host, "%s", path);

	return !g_strcmp0(found, text);
}

char *host_match(const char *text, const char *pattern)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!text || !g_regex_match(regex, text, 0, &match))
		return NULL;
	return g_match_info_fetch(match, 1);
}
