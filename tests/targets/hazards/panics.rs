// SPDX-License-Identifier: MIT
//! For each line of input, makes 10 calls of each function. `f` panics for odd numbers.
use std::io::BufRead;
use std::panic;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

static DROPPED: AtomicI64 = AtomicI64::new(0);

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        DROPPED.fetch_add(1, SeqCst);
    }
}

fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn arithmetic(i: i64) -> i64 {
    opaque(i)
}

#[inline(never)]
fn callee(i: i64) -> i64 {
    assert!(i % 2 == 0);
    opaque(i)
}

#[inline(never)]
fn f(i: i64) -> i64 {
    let _guard = Guard;
    opaque(callee(i))
}

#[inline(never)]
fn f_test(i: i64) -> i64 {
    opaque(i + 100)
}

#[inline(never)]
fn catches(i: i64) -> i64 {
    panic::catch_unwind(|| f(i)).unwrap_or(-1)
}

#[inline(never)]
fn size_of<T: Default + Copy>() -> usize {
    opaque(std::mem::size_of_val(&opaque(T::default())))
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    println!("ready");
    for _ in std::io::stdin().lock().lines() {
        for i in 0..10 {
            assert_eq!(catches(arithmetic(i)), if i % 2 == 0 { i } else { -1 });
            assert_eq!(f_test(i), i + 100);
            assert_eq!(size_of::<u16>() + size_of::<u64>(), 10);
        }
        assert_eq!(DROPPED.swap(0, SeqCst), 10);
        println!("done");
    }
}
