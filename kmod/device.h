/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KSTROBE_DEVICE_H
#define KSTROBE_DEVICE_H

int device_init(void);
void device_deinit(void);

#endif
