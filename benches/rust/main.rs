//! The work of `parts/bindings.py`, from Rust. It prints the seconds that it took, and a count to compare.
//!
//! usage: oncewrite-bench claims|cells KEYS_FILE FOLDER

use std::error::Error;
use std::time::Instant;

use oncewrite::{Claims, HFileBuilder, Interrupt, options};
use serde_json::json;

const BATCH: usize = 10_000;
const QUALIFIERS: [&str; 8] = ["road", "lat", "status", "lon", "device", "speed", "heading", "gps_time"];

fn main() -> Result<(), Box<dyn Error>> {
    let [_, work, file, folder] =
        <[String; 4]>::try_from(std::env::args().collect::<Vec<_>>()).map_err(|_| "wrong usage")?;
    let keys: Vec<Vec<u8>> = std::fs::read_to_string(file)?.lines().map(Vec::from).collect();
    let (started, mut written) = (Instant::now(), 0);
    if work == "claims" {
        let claims = Claims::open(options::from_json(json!({"location": folder, "ttl": "12h"}))?)?;
        for some in keys.chunks(BATCH) {
            let mut keys = claims.keys()?;
            keys.reserve(some.len());
            some.iter().try_for_each(|key| keys.push(key))?;
            let mut batch = claims.claim(keys, Interrupt::NEVER)?;
            written += batch.fresh().filter(|&is_fresh| is_fresh).count() as u64;
            batch.commit()?;
        }
    } else {
        let mut builder = HFileBuilder::new(options::from_json(json!({"out": folder}))?)?;
        for row in &keys {
            for (column, qualifier) in QUALIFIERS.iter().enumerate() {
                builder.put(row, "cf", qualifier.as_bytes(), &row[9 + column..17 + column], None)?;
            }
        }
        written = builder.finish(Interrupt::NEVER)?.cells;
    }
    println!("{} {written}", started.elapsed().as_secs_f64());
    Ok(())
}
