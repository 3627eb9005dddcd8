// allocate ROUNDS: as allocate.c, through Rust's global allocator.
use std::io::stdin;

fn keep(block: Vec<u8>) {
    unsafe { std::arch::asm!("/* {0} */", in(reg) block.as_ptr()) }
}

#[inline(never)]
fn large() {
    keep(vec![0; 7000]);
    keep(Vec::with_capacity(7000));
    unsafe { std::arch::asm!("") }
}

#[inline(never)]
fn medium() {
    (0..8).for_each(|_| keep(Vec::with_capacity(500)));
    unsafe { std::arch::asm!("") }
}

#[inline(never)]
fn small() {
    (0..10).for_each(|_| keep(Vec::with_capacity(200)));
    unsafe { std::arch::asm!("") }
}

fn main() {
    let rounds: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("started");
    stdin().read_line(&mut String::new()).unwrap();
    for _ in 0..rounds {
        large();
        medium();
        small();
        std::thread::sleep(std::time::Duration::from_micros(900));
    }
}
