// SPDX-License-Identifier: MIT
//! Prints what truth.h describes. Each function is called once.

pub struct Order {
    small: u8,
    id: u64,
    change: i16,
    name: &'static str,
}

#[no_mangle]
#[inline(never)]
pub fn place(order: &Order, count: i32, label: &str) -> i64 {
    println!("place\torder->small\t{}", order.small);
    println!("place\torder.id\t{}", order.id);
    println!("place\torder.change\t{}", order.change);
    println!("place\tstr(order.name)\t{:?}", order.name);
    println!("place\tcount\t{}", count);
    println!("place\ti32(arg1)\t{}", count);
    println!("place\tstr(label)\t{:?}", label.to_owned());
    println!("place\tret\t{}", i64::from(count) * 2);
    i64::from(count) * 2
}

fn main() {
    let one = std::env::args().count();
    let text: &'static str = Box::leak("widgets".repeat(one).into_boxed_str());
    let order = Order {
        small: 200,
        id: u64::MAX,
        change: -3,
        name: &text[..6],
    };
    eprintln!("{}", place(&order, -7 * one as i32, &text[1..4]));
}
