// SPDX-License-Identifier: GPL-2.0
/* x86-64 functions whose exits are in doubt, or that the kernel's trampoline would not survive. */
#define FUNCTION(name, code) \
	__asm__(".text; .type " #name ", @function; " #name ": " code "; .size " #name ", . - " #name)

FUNCTION(odd_bytes, "jmp 1f; .byte 0x06, 0x07; 1: ret");
/* A sweep takes the data for a move of four bytes, and finds its way back at the last one. */
FUNCTION(odd_data, "jmp 1f; .byte 0xb8; 1: xor %eax, %eax; nop; ret; ret");
FUNCTION(odd_prefix, "ds ret");
__asm__(".text; .type odd_sizeless, @function; odd_sizeless: ret");
FUNCTION(odd_loop, "dec %edi; jnz odd_loop; ret");
FUNCTION(odd_switcher, "mov %rsp, (%rdi); mov (%rsi), %rsp; ret");
FUNCTION(odd_leaf, "mov %edi, %eax; ret");

int odd_leaf(int number);

int main(void)
{
	return odd_leaf(0);
}
