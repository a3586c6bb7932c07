// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/device.h"

#include "daemon/capture/handshake.h"
#include "daemon/doctor/diagnosis.h"
#include "lib/error.h"

int device_open(struct kstrobe_hello *hello, GError **error)
{
	g_autoptr(GPtrArray) findings = NULL;
	g_autoptr(Host) host = NULL;
	const struct finding *obstacle;
	struct handshake outcome;
	int fd = handshake_open(KSTROBE_DEVICE, &outcome);

	if (fd >= 0) {
		*hello = outcome.hello;
		return fd;
	}

	host = host_create("/", &outcome);
	findings = diagnosis_run(host);
	obstacle = diagnosis_first_obstacle(findings);
	g_set_error(error, KSTROBE_ERROR, host_lacks_device(host) ? KSTROBE_ERROR_NO_MODULE : KSTROBE_ERROR_FAILED,
		    "%s; %s", obstacle->text, obstacle->remedy);
	return -1;
}
