/* SPDX-License-Identifier: GPL-2.0 */
/* A closed window as a raw profile: file identities and offsets, with no names yet. */
#pragma once

#include "daemon/capture/capture.h"
#include "daemon/window.h"

/* It may wait for files to be identified. */
Profile *window_to_profile(const Window *window);
