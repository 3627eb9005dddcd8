// Spins below a generic function, an inlined call and a trait's method, on a thread of its own as well.
extern "C" {
    fn clock() -> i64;
}

trait Total {
    fn total(&self) -> u64;
}

struct Basket;

#[inline(never)]
fn spin() -> u64 {
    let mut state = 1u64;
    let end = unsafe { clock() } + 150_000;
    while unsafe { clock() } < end {
        for _ in 0..100_000 {
            unsafe { std::ptr::write_volatile(&mut state, state ^ 5) };
        }
    }
    state
}

#[inline(always)]
fn add_tax() -> u64 {
    spin() + 1 // calls spin
}

impl Total for Basket {
    #[inline(never)]
    fn total(&self) -> u64 {
        add_tax() * 3
    }
}

#[inline(never)]
fn check_out<T: Total>(basket: T) -> u64 {
    basket.total() + 2
}

fn main() {
    let other = std::thread::spawn(|| check_out(Basket) + 1).join().unwrap();
    println!("{}", other + check_out(Basket));
}
