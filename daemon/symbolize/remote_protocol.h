/* SPDX-License-Identifier: GPL-2.0 */
/* What the symbol service and its clients agree on, beside proto/kstrobe/v1/symbols.proto. */
#pragma once

#include "kstrobe/v1/symbols.pb-c.h"

#define ROUTE_SYMBOLS	     "/v1/symbols"
#define ROUTE_SYMBOL_FILES   "/v1/symbols/files/"   /* and a file id */
#define ROUTE_SYMBOL_CLAIMS  "/v1/symbols/claims/"  /* likewise */
#define ROUTE_SYMBOL_SOURCES "/v1/symbols/sources/" /* likewise */
#define ROUTE_SYMBOL_NAMES   "/v1/symbols/names"

#define NAMES_MAX_REQUEST_BYTES (1U << 20)
#define NAMES_MAX_QUESTIONS	256U
#define NAMES_MAX_OFFSETS	16384U
#define NAMES_MAX_PATH_BYTES	1024U
#define NAMES_FULL_REPLY_BYTES	(8U << 20)
#define NAMES_FRAME_NUMBERS	4U

#define UPLOAD_MAX_BYTES	 (4ULL << 30)
#define UPLOAD_MAX_HOST_BYTES	 (512ULL << 20)
#define UPLOAD_MAX_SOURCES_BYTES (256U << 20)
/* For sending a file, waiting for its turn, and indexing it. */
#define UPLOAD_TIMEOUT_MS (30 * 60 * 1000)
