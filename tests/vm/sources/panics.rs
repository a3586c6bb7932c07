// SPDX-License-Identifier: GPL-2.0
//! Calls check() with the numbers below 30, of which it panics at every third, and prints how many calls returned.

#[inline(never)]
fn check(number: u64) -> Vec<u64> {
    let copies = vec![number; 4];
    assert!(number % 3 != 0);
    copies
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let results = (0..30).filter_map(|number| std::panic::catch_unwind(|| check(number)).ok());
    println!("{}", results.map(|copies| copies.len() / 4).sum::<usize>());
}
