// SPDX-License-Identifier: GPL-2.0

// Hot calls that Go's compiler leaves as they are, unless a profile guides it. Each callee is too large to be inlined
// otherwise, and is a leaf without a frame. Tests find lines by their comments.
package main

const rounds = 30000

type stirrer interface{ stir(x uint64) uint64 }

type paddle struct{ width uint64 }
type spoon struct{ width uint64 }

func (p paddle) stir(x uint64) uint64 {
	for i := uint64(0); i < 500; i++ {
		x = (x^x>>3)*p.width + (x^x>>5)*7 + (x^x>>7)*9 + (x^x>>9)*11 + (x^x>>11)*13 + i
		x = (x^x>>4)*p.width + (x^x>>6)*7 + (x^x>>8)*9 + (x^x>>10)*11 + (x^x>>12)*13 + i
	}
	return x
}

func (s *spoon) stir(x uint64) uint64 {
	for i := uint64(0); i < 500; i++ {
		x = (x^x>>3)*s.width + (x^x>>5)*3 + (x^x>>7)*9 + (x^x>>9)*11 + (x^x>>11)*13 + i
		x = (x^x>>4)*s.width + (x^x>>6)*3 + (x^x>>8)*9 + (x^x>>10)*11 + (x^x>>12)*13 + i
	}
	return x
}

func grind(x uint64) uint64 {
	for i := uint64(0); i < 500; i++ {
		x = (x^x>>3)*5 + (x^x>>5)*7 + (x^x>>7)*9 + (x^x>>9)*11 + (x^x>>11)*13 + i
		x = (x^x>>4)*5 + (x^x>>6)*7 + (x^x>>8)*9 + (x^x>>10)*11 + (x^x>>12)*13 + i
	}
	return x
}

func sift[T uint32 | uint64](x T) T {
	for i := T(0); i < 500; i++ {
		x = (x^x>>3)*3 + (x^x>>5)*7 + (x^x>>7)*9 + (x^x>>9)*11 + (x^x>>11)*13 + i
		x = (x^x>>4)*3 + (x^x>>6)*7 + (x^x>>8)*9 + (x^x>>10)*11 + (x^x>>12)*13 + i
	}
	return x
}

func feed(x uint64) uint64 {
	return grind(x) // @grind, from a function that is itself inlined
}

//go:noinline
func work(byValue, byPointer stirrer, x uint64) uint64 {
	if x == 0 {
		x = grind(x) // never runs, and so stays a call
	}
	for i := 0; i < rounds; i++ {
		x = feed(x)           // @feed
		x = sift(x)           // @generic
		x = byPointer.stir(x) // @pointer
		x = byValue.stir(x)   // @value, through a wrapper
	}
	return x
}

var tools = []stirrer{paddle{5}, &spoon{3}}

func main() {
	println(work(tools[0], tools[1], 1))
}
