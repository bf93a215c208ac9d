extern "C" {
    fn fake_start_cuda();
    fn fake_launch(kernel: *const u8);
}

mod image {
    #[inline(never)]
    pub fn blur() {
        unsafe { super::fake_launch(b"blur\0".as_ptr()) }; /* blur */
        println!("launched");
    }
}

fn main() {
    unsafe { fake_start_cuda() };
    image::blur(); /* main */
    println!("done");
}
