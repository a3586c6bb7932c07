// SPDX-License-Identifier: GPL-2.0
/* A runtime that calls its driver, which the real one does only where there is a GPU. */
#include <stdlib.h>

#include "cuda_api.h"

int cuModuleGetFunction(void **handle, void *module, const char *name)
{
	*handle = malloc(1);
	return 0;
}

int cuLaunchKernel(void *handle, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z, unsigned int block_x,
		   unsigned int block_y, unsigned int block_z, unsigned int shared_bytes, void *stream,
		   void **arguments, void **extra)
{
	return 0;
}

int cudaGetKernel(void **handle, const void *kernel)
{
	return cuModuleGetFunction(handle, NULL, "");
}

int cudaLaunchKernel(const void *kernel, struct dim3 grid, struct dim3 block, void **arguments, size_t shared_bytes,
		     void *stream)
{
	return cuLaunchKernel(NULL, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, stream, arguments, NULL);
}

int cudaLaunchKernelExC(const struct launch_config *config, const void *kernel, void **arguments)
{
	return cudaLaunchKernel(kernel, config->grid, config->block, arguments, 0, NULL);
}
