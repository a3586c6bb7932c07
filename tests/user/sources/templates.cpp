// SPDX-License-Identifier: GPL-2.0
// Two instances of a template, which inline a function that has no symbol.
#include <ctime>

namespace {
template <typename T> inline __attribute__((always_inline)) void turn(volatile T &sum)
{
	for (long i = 0; i < 1000000; i++)
		sum = sum / 2 + i;
}
}

namespace shop {
template <typename T> struct Mill {
	volatile T sum;

	__attribute__((noinline)) void grind(const T &first, int) &
	{
		sum = first;
		turn(sum);
	}
};
}

int main()
{
	shop::Mill<long> whole;
	shop::Mill<double> fine;

	for (std::clock_t end = std::clock() + CLOCKS_PER_SEC / 6; std::clock() < end;) {
		whole.grind(1, 0);
		fine.grind(1, 0);
	}
}
