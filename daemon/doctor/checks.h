/* SPDX-License-Identifier: GPL-2.0 */
/* The checks. Each returns a new finding, or NULL if it has nothing to add. diagnosis.c says when each one runs. */
#pragma once

#include "daemon/doctor/finding.h"
#include "daemon/doctor/host.h"

/* check_kernel.c: would this kernel take the module at all? */
struct finding *check_kernel_release(const Host *host);
struct finding *check_container(const Host *host);
struct finding *check_module_loading(const Host *host);
struct finding *check_lockdown(const Host *host);

/* check_build.c: is there a module for this kernel, and if not, why? */
struct finding *check_source(const Host *host);
struct finding *check_headers(const Host *host);
struct finding *check_compiler(const Host *host);
struct finding *check_build(const Host *host);

/* check_signature.c */
struct finding *check_signature(const Host *host);

/* check_device.c: the loaded module, and the way to it */
struct finding *check_loaded(const Host *host);
struct finding *check_versions(const Host *host);
struct finding *check_access(const Host *host);

/* check_sampling.c: what profiles will hold */
struct finding *check_pmu(const Host *host);
struct finding *check_kernel_names(const Host *host);
struct finding *check_perf_events(const Host *host);
