// SPDX-License-Identifier: GPL-2.0
// copies SECONDS: a ranking loop with one accidental copy. docs/copies.md finds it.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

class Catalogue {
public:
	const std::vector<long> &prices() const
	{
		return prices_;
	}

private:
	std::vector<long> prices_ = std::vector<long>(20000, 7);
};

__attribute__((noinline)) static long score(const Catalogue &catalogue, size_t item)
{
	auto prices = catalogue.prices();
	long sum = 0;

	for (size_t i = item % 100; i < prices.size(); i += 100)
		sum += prices[i];
	return sum;
}

int main(int argc, char **argv)
{
	const double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 2;
	const Catalogue catalogue;
	size_t scored = 0;
	long total = 0;

	while (std::clock() < seconds * CLOCKS_PER_SEC)
		for (int i = 0; i < 500; i++)
			total += score(catalogue, scored++);
	std::printf("%zu items scored\n", scored);
	return total < 0;
}
