// SPDX-License-Identifier: GPL-2.0
#include "daemon/doctor/diagnosis.h"

#include "daemon/doctor/checks.h"

/* The step on the way to a capture that a check guards. A fault in a step that is behind us is only a warning. */
enum step {
	STEP_BUILD,
	STEP_LOAD,
	STEP_OPEN,
};

static const struct check {
	const char *subject;
	struct finding *(*run)(const Host *host);
	enum step step;
	gboolean final; /* an obstacle here makes further advice on building and loading useless */
} checks[] = {
	{ "kernel", check_kernel_release, STEP_LOAD, TRUE },  { "container", check_container, STEP_LOAD, TRUE },
	{ "modules", check_module_loading, STEP_LOAD, TRUE }, { "lockdown", check_lockdown, STEP_OPEN, FALSE },
	{ "source", check_source, STEP_BUILD, FALSE },	      { "headers", check_headers, STEP_BUILD, FALSE },
	{ "compiler", check_compiler, STEP_BUILD, FALSE },    { "installed", check_build, STEP_LOAD, FALSE },
	{ "signature", check_signature, STEP_LOAD, FALSE },   { "loaded", check_loaded, STEP_LOAD, FALSE },
	{ "version", check_versions, STEP_OPEN, FALSE },      { "device", check_access, STEP_OPEN, FALSE },
	{ "counters", check_pmu, STEP_OPEN, FALSE },	      { "symbols", check_kernel_names, STEP_OPEN, FALSE },
	{ "perf", check_perf_events, STEP_OPEN, FALSE },
};

static gboolean step_is_done(const Host *host, enum step step)
{
	gboolean answered = !host->device.open_errno;

	return host->device.agreed || (step <= STEP_LOAD && (host->loaded || answered)) ||
	       (step == STEP_BUILD && host->installed);
}

GPtrArray *diagnosis_run(const Host *host)
{
	GPtrArray *findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_destroy);
	gboolean hopeless = FALSE;

	for (const struct check *check = checks; check < checks + G_N_ELEMENTS(checks); check++) {
		struct finding *finding = hopeless && check->step != STEP_OPEN ? NULL : check->run(host);

		if (!finding)
			continue;

		if (finding->verdict == VERDICT_OBSTACLE && step_is_done(host, check->step))
			finding->verdict = VERDICT_WARNING;
		if (finding->verdict == VERDICT_OBSTACLE && check->final)
			hopeless = TRUE;

		finding->subject = check->subject;
		g_ptr_array_add(findings, finding);
	}
	return findings;
}

const struct finding *diagnosis_first_obstacle(const GPtrArray *findings)
{
	for (guint i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];

		if (finding->verdict == VERDICT_OBSTACLE)
			return finding;
	}
	return NULL;
}
