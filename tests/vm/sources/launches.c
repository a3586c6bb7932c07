// SPDX-License-Identifier: GPL-2.0
/* Launches as nvcc's code makes them: a kernel is known by a function of its name on the host. */
#include "cuda_api.h"

void vector_add(void)
{
}

void reduce_rows(void)
{
}

void forward(int times)
{
	while (times--)
		cudaLaunchKernel(vector_add, (struct dim3){ 128, 2, 3 }, (struct dim3){ 32, 4, 5 }, NULL, 0, NULL);
}

void backward(int times)
{
	while (times--)
		cudaLaunchKernelExC(&(struct launch_config){ { 7, 8, 9 }, { 64, 1, 2 } }, reduce_rows, NULL);
}

#ifdef HAS_DRIVER
void by_handles(void)
{
	void *named, *of_host_function;

	cuModuleGetFunction(&named, NULL, "compiled_late");
	cudaGetKernel(&of_host_function, reduce_rows);
	cuLaunchKernel(named, 1, 2, 3, 4, 5, 6, 0, NULL, NULL, NULL);
	cuLaunchKernel(of_host_function, 6, 5, 4, 3, 2, 1, 0, NULL, NULL, NULL);
	cuLaunchKernel(&named, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}
#endif

int main(void)
{
#ifdef HAS_DRIVER
	by_handles();
#endif
	forward(5);
	backward(3);
	return 0;
}
