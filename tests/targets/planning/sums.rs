// SPDX-License-Identifier: MIT

fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn wrapping(n: u64) -> u64 {
    n.wrapping_mul(31).rotate_left(7)
}

#[inline(never)]
fn indexed(items: &[u64], at: usize) -> u64 {
    items[at]
}

fn main() {
    let items = [wrapping(opaque(1))];
    println!("{}", indexed(opaque(&items[..]), opaque(0)));
}
