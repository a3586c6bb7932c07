/* SPDX-License-Identifier: GPL-2.0 */
/* Answers the control socket; see proto/kstrobe/v1/control.proto. */
#pragma once

#include "daemon/pipeline.h"
#include "daemon/server.h"
#include "daemon/sinks/folder.h"

/* What there is to ask about. */
struct control {
	Pipeline *pipeline;
	const char *folder_path;
	FolderSink *folder;
	Server *stream;
};

/* A request_handler, whose data is a struct control. */
GBytes *control_answer(void *data, const guint8 *bytes, gsize size);
