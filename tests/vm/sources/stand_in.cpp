// SPDX-License-Identifier: GPL-2.0
// Stands for each program that the manual's examples name. It works briefly or, with `serve`, until it is killed.
#include <cstdlib>
#include <cstring>
#include <unistd.h>

#include "work.h"

namespace shop
{
struct Cart {
	void *volatile item;

	void add()
	{
		item = malloc(1 << 20);
		free(item);
	}
};
} // namespace shop

extern "C" void parse()
{
	spin(ROUND);
}

int main(int argc, char **argv)
{
	bool serves = argc > 1 && !strcmp(argv[1], "serve");
	shop::Cart cart;

	for (int round = 0; serves || round < 10; round++) {
		cart.add();
		parse();
		usleep(20000);
	}
}
