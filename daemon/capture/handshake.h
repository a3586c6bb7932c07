/* SPDX-License-Identifier: GPL-2.0 */
/* One attempt to open the device and agree on versions. device.h puts a failed one into words. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe.h"

#define DEVICE_RELOAD "`modprobe -r kstrobe && modprobe kstrobe`"

struct handshake {
	gboolean agreed;
	int open_errno;
	int hello_errno;	    /* of a device that opened but did not say what it speaks */
	struct kstrobe_hello hello; /* what the module speaks, if both of those are zero */
};

/* Returns a descriptor if the two sides agreed, and else -1. */
int handshake_open(const char *path, struct handshake *outcome);
