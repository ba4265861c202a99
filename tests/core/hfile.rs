//! The builder and the reader against each other. HBase's own code judges both in the Python tests.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use oncewrite::{ErrorKind, HFileBuilder, HFileReader, Interrupt, options};
use serde_json::{Value, json};

use crate::support::{OwnedCell, assert_fails, cells_of, dump, files_in, merged};

fn builder(out: &Path, options: Value) -> HFileBuilder {
    HFileBuilder::new(options::from_json(merged(json!({"out": out}), &options)).unwrap()).unwrap()
}

/// Keys that share long prefixes, end in zeros, and are prefixes of each other.
fn awkward_key(random: &mut fastrand::Rng) -> Vec<u8> {
    let mut key = vec![b'k'; *random.choice(&[1, 1, 6, 7, 8, 40, 200]).unwrap()];
    key.extend((0..random.usize(..12)).map(|_| *random.choice(&[0, 1, 0x80, 0xFF]).unwrap()));
    key
}

#[test]
fn random_cells_come_out_in_order_and_in_their_regions() {
    for seed in 0..30 {
        let (out, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(seed));
        let mut splits: Vec<Vec<u8>> = (0..random.usize(..4)).map(|_| awkward_key(&mut random)).collect();
        let options = json!({
            "compression": (["none", "snappy", "gz"][seed as usize % 3]),
            "block_size": random.choice([64, 1000, 65_536]),
            "max_file_size": random.choice([50_000, 1 << 30]),
            "split_keys": splits,
        });
        let (mut builder, mut expected, mut row) = (builder(out.path(), options), BTreeMap::new(), vec![1]);
        let cells = if seed == 0 { 100_000 } else { random.usize(1..3000) };
        for _ in 0..cells {
            if random.bool() {
                row = awkward_key(&mut random);
            }
            let (qualifier, timestamp) = (vec![b'q'; random.usize(..3)], random.i64(0..3));
            let value: Vec<u8> = (0..random.usize(..200)).map(|_| random.u8(..4)).collect();
            builder.put(&row, "cf", &qualifier, &value, Some(timestamp)).unwrap();
            expected.insert((row.clone(), qualifier, Reverse(timestamp)), value);
        }
        let built = builder.finish(Interrupt::NEVER).unwrap();
        assert_eq!([built.cells, built.overwritten], [expected.len() as u64, (cells - expected.len()) as u64]);

        let files: Vec<Vec<OwnedCell>> = built.files.iter().map(|file| cells_of(file)).collect();
        splits.sort();
        let region = |cell: &OwnedCell| splits.partition_point(|split| *split <= cell.0);
        assert!(files.iter().all(|file| region(&file[0]) == region(file.last().unwrap())));
        assert!(files.windows(2).all(|pair| pair[0].last().unwrap().0 < pair[1][0].0), "a row spans two files");
        let expected =
            expected.into_iter().map(|((row, qualifier, timestamp), value)| (row, qualifier, timestamp.0, value));
        assert!(files.into_iter().flatten().eq(expected), "seed {seed}");
    }
}

#[test]
fn files_are_rolled_at_their_maximum_size() {
    let out = tempfile::tempdir().unwrap();
    let mut builder = builder(out.path(), json!({"compression": "none", "max_file_size": "500KB"}));
    (0..20_000).for_each(|row| builder.put(format!("{row:08}").as_bytes(), "cf", b"q", &[0; 69], None).unwrap());
    let sizes: Vec<u64> =
        builder.finish(Interrupt::NEVER).unwrap().files.iter().map(|file| file.metadata().unwrap().len()).collect();
    assert!(sizes.len() == 5 && sizes.iter().all(|&size| size <= 500_000), "{sizes:?}");
}

#[test]
fn repeats_follow_on_repeat() {
    let build = |on_repeat| {
        let out = tempfile::tempdir().unwrap();
        let mut builder = builder(out.path(), json!({"on_repeat": on_repeat}));
        for (row, qualifier, value) in
            [("a", "q", "1"), ("a_r1", "q", "x"), ("a", "p", "2"), ("a", "q", "3"), ("a", "q", "4")]
        {
            builder.put(row.as_bytes(), "cf", qualifier.as_bytes(), value.as_bytes(), None).unwrap();
        }
        let built = builder.finish(Interrupt::NEVER);
        assert!(built.is_ok() || out.path().read_dir().unwrap().next().is_none());
        built.map(|built| (dump(out.path()).join(", "), built.overwritten))
    };
    assert_eq!(build("last").unwrap(), ("a p=2, a q=4, a_r1 q=x".into(), 2));
    assert_eq!(build("first").unwrap(), ("a p=2, a q=1, a_r1 q=x".into(), 2));
    assert_eq!(build("suffix").unwrap(), ("a p=2, a q=1, a_r1 q=x, a_r2 q=3, a_r3 q=4".into(), 0));
    assert_fails(build("error"), ErrorKind::Input, "row \"a\" has the cell cf:q twice");
}

#[test]
fn what_hbase_would_refuse_or_misread_is_refused() {
    let out = tempfile::tempdir().unwrap();
    let mut first = builder(out.path(), json!({"timestamp": 7}));
    assert_fails(first.put(b"", "cf", b"q", b"v", None), ErrorKind::Input, "empty");
    assert_fails(first.put(&[1; 32_768], "cf", b"q", b"v", None), ErrorKind::Input, "32767");
    assert_fails(first.put(b"r", "cf", b"q", b"v", Some(-1)), ErrorKind::Usage, "negative");
    for family in ["", ".a", "a/b", "a:b", "recovered.edits", &"f".repeat(128)] {
        assert_fails(first.put(b"r", family, b"q", b"v", None), ErrorKind::Usage, "no column family");
    }
    first.put(b"r", "cf", b"q", b"v", Some(i64::MAX)).unwrap();
    assert_eq!(cells_of(&first.finish(Interrupt::NEVER).unwrap().files[0])[0].2, 7);
    assert_fails(builder(out.path(), json!({})).put(b"r", "cf", b"q", b"v", None), ErrorKind::Usage, "not empty");
}

#[test]
fn an_interrupt_leaves_nothing() {
    let parent = tempfile::tempdir().unwrap();
    let mut builder = builder(&parent.path().join("out"), json!({}));
    builder.put(b"r", "cf", b"q", b"v", None).unwrap();
    assert_fails(builder.finish(Interrupt(&|| true)), ErrorKind::Interrupted, "");
    assert!(parent.path().read_dir().unwrap().next().is_none());
}

#[test]
fn damage_to_any_block_is_found() {
    let out = tempfile::tempdir().unwrap();
    let mut builder = builder(out.path(), json!({"block_size": 64}));
    (0..5).for_each(|row| builder.put(&[row + 1], "cf", b"q", &[row; 50], None).unwrap());
    builder.finish(Interrupt::NEVER).unwrap();
    let file = files_in(out.path()).remove(0);
    let whole = fs::read(&file).unwrap();
    let trailer = whole.len() - 4096;
    for offset in 0..trailer + 100 {
        let mut damaged = whole.clone();
        damaged[offset] ^= 0x82;
        fs::write(&file, damaged).unwrap();
        // The trailer has no checksum, so damage to it need only not cause a panic.
        assert!(HFileReader::verify(&file, Interrupt::NEVER).is_err() || offset >= trailer, "byte {offset}");
    }
    fs::write(&file, &whole[..whole.len() - 1]).unwrap();
    assert_fails(HFileReader::open(&file), ErrorKind::Corrupt, "cut short");
}
