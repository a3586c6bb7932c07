// SPDX-License-Identifier: GPL-2.0
package main

type mill struct{ sum int }

func turn(m *mill) {
	for i := 0; i < 100000000; i++ {
		m.sum = m.sum/2 + i
	}
}

//go:noinline
func (m *mill) grind() {
	turn(m) // @grind
}

//go:noinline
func warm() {
	new(mill).grind()
}

//go:noinline
func cold() {
	warm()
}

func main() {
	cold()
}
