/* SPDX-License-Identifier: GPL-2.0 */
/* Copies ioctl arguments in and out, and refuses all that is wrong whatever the capture's state. */
#ifndef KSTROBE_REQUEST_H
#define KSTROBE_REQUEST_H

#include <uapi/kstrobe_probe.h>

union request {
	__u32 size;
	struct kstrobe_hello hello;
	struct kstrobe_config config;
	struct kstrobe_source source;
	struct kstrobe_filter filter;
	struct kstrobe_stats stats;
	struct kstrobe_cpu_state cpu_state;
	struct kstrobe_program program;
	struct kstrobe_python python;
	struct kstrobe_labels labels;
	struct kstrobe_flush flush;
	struct kstrobe_exit exit;
	struct kstrobe_probe_stats probe_stats;
	struct kstrobe_probe *probe; /* too large for the stack */
};

/* On success @request is valid, and holds defaults in place of zeros. request_release() must then follow. */
int request_read(unsigned int command, union request *request, const void __user *from);
void request_release(unsigned int command, union request *request);

/* The part of request_read() that follows the copy. */
int request_check(unsigned int command, union request *request);

/* Writes @request back, if @command has an answer. */
int request_answer(unsigned int command, const union request *request, void __user *to);

#endif
