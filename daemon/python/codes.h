/* SPDX-License-Identifier: GPL-2.0 */
/* The Python code objects that the module has told of. For one thread at a time. */
#pragma once

#include "daemon/capture/runtime_frame.h"

#define PATH_PYTHON "[python]"

typedef struct python_codes PythonCodes;

PythonCodes *python_codes_create(void);
void python_codes_destroy(PythonCodes *codes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PythonCodes, python_codes_destroy)

/* @record is of type KSTROBE_RECORD_PYTHON_CODE. Only its size has been checked. */
void python_codes_add(PythonCodes *codes, const struct kstrobe_record *record);

/* Forgets those that no sample from @time_ns on can need. It is cheap unless that has moved on by several seconds. */
void python_codes_expire(PythonCodes *codes, guint64 time_ns);

/* Valid until the next expiry. NULL for a frame that CPython itself hides. */
RuntimeFrame *python_codes_find(PythonCodes *codes, guint64 code_id, guint32 offset);
