//! Links the shared library as C programs expect it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,liboncewrite.so.{}", env!("CARGO_PKG_VERSION_MAJOR"));
        // A thread's locals are destroyed by this library's code, perhaps after a dlclose.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
