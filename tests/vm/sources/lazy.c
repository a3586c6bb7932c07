// SPDX-License-Identifier: GPL-2.0
/* lazy SECONDS: calls through the PLT. With LD_BIND_NOT set, each call goes through the loader's resolver. */
#include "work.h"

int bind_anew(void)
{
	int sum = 0;

	for (int i = 0; i < 100; i++)
		sum += abs(i);
	return sum;
}

int main(int argc, char **argv)
{
	double seconds = argument(argc, argv, 1);

	while (cpu_seconds() < seconds)
		spin(bind_anew() % 2);
	return 0;
}
