// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "daemon/doctor/checks.h"

static gboolean has_source(const Host *host)
{
	return host_has(host, DKMS_SOURCE "/dkms.conf");
}

struct finding *check_source(const Host *host)
{
	gboolean has_dkms = host_has(host, "/usr/sbin/dkms") || host_has(host, "/usr/bin/dkms");

	if (!has_source(host))
		return finding_remedy(finding_create(VERDICT_OBSTACLE, "the module's source is not installed"),
				      "run %s`make install` in the source tree of kstrobe " KSTROBE_VERSION,
				      has_dkms ? "" : "`apt install dkms`, then ");

	if (!has_dkms)
		return finding_remedy(finding_create(VERDICT_OBSTACLE, "DKMS is not installed to build the module"),
				      "run `apt install dkms && " DKMS_INSTALL "`");

	return finding_create(VERDICT_OK, DKMS_SOURCE);
}

struct finding *check_headers(const Host *host)
{
	if (host_has(host, "/lib/modules/%s/build/include", host->release))
		return finding_create(VERDICT_OK, "/lib/modules/%s/build", host->release);

	return finding_remedy(
		finding_create(VERDICT_OBSTACLE, "the headers of the running kernel, %s, are missing", host->release),
		"run `apt install linux-headers-%s && " DKMS_INSTALL "`", host->release);
}

/* Debian's name for both the package and the program: gcc-12 for "x86_64-linux-gnu-gcc-12 (Debian 12.2.0) 12.2.0". */
static char *versioned_compiler(const char *banner)
{
	g_autofree char *major = host_match(banner, "[ (](\\d+)\\.\\d+\\.\\d+");

	return major ? g_strdup_printf("%s-%s", strstr(banner, "clang") ? "clang" : "gcc", major) : NULL;
}

struct finding *check_compiler(const Host *host)
{
	g_autofree char *config = host_read(host, "/lib/modules/%s/build/.config", host->release);
	g_autofree char *banner = host_match(config, "^CONFIG_CC_VERSION_TEXT=\"(.+)\"$");
	g_autofree char *program = host_match(banner, "(\\S*(?:gcc|clang)\\S*)");
	g_autofree char *wanted = versioned_compiler(banner);
	g_autofree char *used = host_match(host->dkms->failure_log, "^ +You are using: +(.+)$");
	g_autofree char *used_version = versioned_compiler(used);

	if (!program || !wanted)
		return NULL;

	/* kbuild remarks on any difference, but only another major version takes other options. */
	if (used_version && !g_str_equal(used_version, wanted))
		return finding_remedy(finding_create(VERDICT_OBSTACLE,
						     "DKMS used another compiler than the kernel's: %s, not %s",
						     used_version, wanted),
				      "run `apt install %s && MAKEFLAGS=CC=%s " DKMS_INSTALL "`", wanted, wanted);

	if (!host_has(host, "/usr/bin/%s", program) && !host_has(host, "/usr/local/bin/%s", program))
		return finding_remedy(
			finding_create(VERDICT_OBSTACLE, "the kernel's compiler, %s, is not installed", program),
			"run `apt install %s && MAKEFLAGS=CC=%s " DKMS_INSTALL "`", wanted, wanted);

	return finding_create(VERDICT_OK, "the kernel's own, %s, is installed", program);
}

static struct finding *judge_file(const Host *host)
{
	const struct module_file *file = host->installed;
	struct finding *fault;

	if (!file->version || !file->release)
		fault = finding_create(VERDICT_OBSTACLE, "%s is damaged", file->path);
	else if (!g_str_equal(file->release, host->release))
		fault = finding_create(VERDICT_OBSTACLE, "%s was built for Linux %s, not for the running %s",
				       file->path, file->release, host->release);
	else if (!g_str_equal(file->version, KSTROBE_VERSION))
		fault = finding_create(VERDICT_WARNING,
				       "the installed module is version %s, and this program is " KSTROBE_VERSION,
				       file->version);
	else
		return finding_create(VERDICT_OK, "%s, version %s", file->path, file->version);

	return finding_remedy(fault, "run %s",
			      has_source(host) ? "`" DKMS_INSTALL " --force`"
					       : "`make install` in the source tree of kstrobe " KSTROBE_VERSION);
}

static struct finding *explain_failure(const Host *host)
{
	g_autofree char *first = host_match(host->dkms->failure_log, "(?:\\berror: |: \\*\\*\\* (?!\\[))(.{1,160})");

	return finding_remedy(finding_create(VERDICT_OBSTACLE, "DKMS failed to build the module for %s%s%s",
					     host->release, first ? ": " : "", first ? first : ""),
			      "read " DKMS_MAKE_LOG ", then run `" DKMS_INSTALL "`");
}

struct finding *check_build(const Host *host)
{
	const struct dkms *dkms = host->dkms;

	if (host->installed)
		return judge_file(host);
	if (!has_source(host))
		return NULL;
	if (dkms->failure_log)
		return explain_failure(host);

	if (dkms->built)
		return finding_remedy(
			finding_create(VERDICT_OBSTACLE, "the module is built for %s but not installed", host->release),
			"run `" DKMS_INSTALL " --force`");

	if (dkms->other_kernels)
		return finding_remedy(finding_create(VERDICT_OBSTACLE,
						     "DKMS built the module for %s, but the running kernel is %s",
						     dkms->other_kernels, host->release),
				      "run `" DKMS_INSTALL " -k %s`", host->release);

	return finding_remedy(finding_create(VERDICT_OBSTACLE, "the module has not been built"),
			      "run `" DKMS_INSTALL "`");
}
