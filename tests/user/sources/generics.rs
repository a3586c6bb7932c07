// SPDX-License-Identifier: GPL-2.0
mod shop {
    pub struct Mill<T>(pub T);

    #[inline(always)]
    fn turn(sum: &mut u64) {
        let mut i = 0;
        while i < 100_000_000 {
            unsafe { std::ptr::write_volatile(sum, i) };
            i += 1;
        }
    }

    impl<T> Mill<T> {
        #[inline(never)]
        pub fn grind(&self, sum: &mut u64) {
            turn(sum);
        }
    }
}

fn main() {
    for _ in 0..3 {
        shop::Mill(1u8).grind(&mut 0);
    }
}
