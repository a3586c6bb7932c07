/* SPDX-License-Identifier: GPL-2.0 */
/* As much of CUDA's two interfaces as the tests call. */
#pragma once

#include <stddef.h>

struct dim3 {
	unsigned int x, y, z;
};

struct launch_config {
	struct dim3 grid, block;
	size_t shared_bytes;
	void *stream, *attributes;
	unsigned int attribute_count;
};

int cudaLaunchKernel(const void *kernel, struct dim3 grid, struct dim3 block, void **arguments, size_t shared_bytes,
		     void *stream);
int cudaLaunchKernelExC(const struct launch_config *config, const void *kernel, void **arguments);
int cudaGetKernel(void **handle, const void *kernel);

int cuModuleGetFunction(void **handle, void *module, const char *name);
int cuLaunchKernel(void *handle, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z, unsigned int block_x,
		   unsigned int block_y, unsigned int block_z, unsigned int shared_bytes, void *stream,
		   void **arguments, void **extra);
