/* SPDX-License-Identifier: GPL-2.0 */
/* Answers the control socket; see proto/kstrobe/v1/control.proto. */
#pragma once

#include "daemon/server.h"

/* A request_handler, whose data is the Orchestrator. */
gboolean control_answer(void *data, Client *client, const guint8 *bytes, gsize size);
