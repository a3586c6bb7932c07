// SPDX-License-Identifier: GPL-2.0
#include <string>

namespace shop
{
struct Cart {
	int total(int) const;
	int total(double) const;
	int operator[](int);
	std::string title();
};

__attribute__((noipa)) int Cart::total(int count) const { return count + 1; }
__attribute__((noipa)) int Cart::total(double share) const { return share * 2; }
__attribute__((noipa)) int Cart::operator[](int index) { return index + 3; }
__attribute__((noipa)) std::string Cart::title() { return "cart"; }
__attribute__((noipa)) int weigh(Cart *) { return 5; }
}

extern "C" {
__attribute__((noipa)) int plain(void) { return 7; }
int __plain_alias(void) __attribute__((alias("plain")));

static int pick_slow(void) { return 8; }
static int pick_fast(void) { return 9; }
volatile int prefers_fast;
static int (*choose_pick(void))(void) { return prefers_fast ? pick_fast : pick_slow; }
int pick(void) __attribute__((ifunc("choose_pick")));

__attribute__((section(".probes"))) unsigned short shop_sold_semaphore;
long stock[2];
}

#define ARGUMENTS "-4@%edi 8@-16(%rbp) 2@$7 -8@8+stock(%rip) 1@%r9b 8@(%rax,%rdx,8)"

int main()
{
	asm volatile("sold_here: nop\n"
		     ".pushsection .note.stapsdt, \"\", \"note\"\n"
		     ".balign 4\n"
		     ".4byte 8, 2f - 1f, 3\n"
		     ".asciz \"stapsdt\"\n"
		     "1: .8byte sold_here, 0, shop_sold_semaphore\n"
		     ".asciz \"shop\", \"sold\", \"" ARGUMENTS "\"\n"
		     "2: .balign 4\n"
		     ".popsection");
	return pick();
}
