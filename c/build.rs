//! Gives the shared library its soname, which cargo does not.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,liboncewrite.so.{}", env!("CARGO_PKG_VERSION_MAJOR"));
    }
}
