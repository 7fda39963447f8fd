//! Traces as people have them, bad lines, and a fuzz run.

use std::io::Read;

use fastrand::Rng;
use tessel_plr::notation::Parser;
use tessel_plr::read::{Options, Reader};
use tessel_plr::{Entry, MAX_FIELDS, MAX_LINE, Radix, Search, json};

use crate::{expand, nest_of, parse};

const LACKEY: &str = "\
==4242== Lackey, an example Valgrind tool
==4242== 
I  0401ab70,3
 S 1ffefffd48,8
--4242-- warning: something
 L 04032e40,16
 M 00000010,4
==4242== Exit code:       0
";

fn entries(input: impl Read, options: Options) -> Result<Vec<Entry>, String> {
    let (mut reader, mut entry, mut entries) = (Reader::new(input, options), Entry::default(), Vec::new());
    while reader.read(&mut entry).map_err(|error| error.to_string())? {
        entries.push(entry.clone());
    }
    Ok(entries)
}

/// The entries with `|` between them, or the error.
fn read_with(input: impl Read, options: Options) -> String {
    let join = |entries: Vec<Entry>| entries.iter().map(Entry::to_string).collect::<Vec<_>>().join("|");
    entries(input, options).map_or_else(|error| error, join)
}

fn read(text: impl AsRef<[u8]>) -> String {
    read_with(text.as_ref(), Options::default())
}

#[test]
fn separators_line_ends_and_comments() {
    for text in [
        "A 1 0x2\nB -3 0xf\n",
        "A\t1\t0x2\r\nB\t-3\t0XF",
        "\u{feff}A,1,0x2\rB,-3,0xf\r",
        "A; +1; 0x2;;\n;;;\n  B ; -03 ; 0x0f\n",
        "# comment\n\nA 1 0x2 # first\n \t\nB -3 0xf#second\n",
        "tag,\"first value\",second value\n\"A\",\"1\",\"0x2\"\nB,-3,0xf\n",
        "sep=;\nA;1.0;0x2\nB;-3.0;0xf\n",
        "A 1: 0x2\nB\u{a0}-3\u{a0}0xf\n",
    ] {
        assert_eq!(read(text), "A 1 0x2|B -3 0xf", "{text:?}");
    }
    let utf16: Vec<u8> = "\u{feff}é 1\r\nB 2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16), "é 1|B 2");
}

#[test]
fn a_line_end_may_straddle_two_reads() {
    let input = b"1234\r".chain(&b"\n5"[..]).chain(&b"6\r\n7.5"[..]);
    assert_eq!(read_with(input, Options::default()), "line 3: `7.5` is not an integer");
}

#[test]
fn the_whole_64_bit_range() {
    let text = "18446744073709551615 -9223372036854775808 0xffffffffffffffff -0x8000000000000000";
    assert_eq!(read(text), text);
}

#[test]
fn a_header_is_a_first_row_of_words_above_numbers() {
    assert_eq!(Reader::new(&b"op,address\nL,1\n"[..], Options::default()).header(), Some("op address"));
    assert_eq!(read("start\nL 1\n"), "start|L 1");
    assert_eq!(read("A\nB\n"), "A|B");
    assert_eq!(read_with(&b"start\n1\n"[..], Options { header: false, ..Options::default() }), "start|1");
}

#[test]
fn bare_hexadecimal_on_request() {
    let options = Options { radix: Radix::Hexadecimal, ..Options::default() };
    assert_eq!(read_with(&b"R 7ffe10\nW ff00\nR 0x10"[..], options), "R 0x7ffe10|W 0xff00|R 0x10");
}

#[test]
fn lackey() {
    let accesses = "I 0x401ab70 3|S 0x1ffefffd48 8|L 0x4032e40 16|M 0x10 4";
    assert_eq!(read(LACKEY), accesses);
    assert_eq!(read(&LACKEY[LACKEY.find("I  ").unwrap()..]), accesses);
    assert!(read(format!("{LACKEY}hello\n")).starts_with("line 9: `hello` is not a line of Lackey's"));
}

#[test]
fn a_bad_line_gets_its_number_and_cause() {
    for (line, cause) in [
        ("1.5", "`1.5` is not an integer"),
        ("4.000", "`4.000` is not an integer"),
        ("４", "`４` is not an integer"),
        ("\x1b[1mA", "`?[1mA` holds a control character"),
        ("0x", "`0x` is not an integer"),
        ("−4", "`−4` is not an integer"),
        ("7ffe10", "`7ffe10` is not a decimal integer; for hexadecimal without `0x`, pass --hex"),
        ("18446744073709551616", "`18446744073709551616` does not fit 64 bits"),
        ("-9223372036854775809", "`-9223372036854775809` does not fit 64 bits"),
        ("0x10000000000000000", "`0x10000000000000000` does not fit 64 bits"),
        ("1,,2", "a field is empty"),
        ("\"A 1", "a quote is not closed"),
        ("A\0", "this is not text in UTF-8 or UTF-16; a compressed trace must be unpacked first"),
        (&"1 ".repeat(MAX_FIELDS + 1), "the line has more than 64 fields"),
        (&" ".repeat(MAX_LINE + 1), "the line is longer than 16384 bytes"),
    ] {
        assert_eq!(read(format!("1\r\n\n{line}\n2\n")), format!("line 3: {cause}"));
    }
    assert_eq!(read_with(std::io::repeat(b'1'), Options::default()), "line 1: the line is longer than 16384 bytes");
}

fn mutate(random: &mut Rng, sample: &str) -> Vec<u8> {
    let pieces = ["\"", "\r", "\n", ",", "0x", "-", "#", "~", "*i1", " ", "é", "99999999999999999999", "\u{feff}", "["];
    let mut bytes = sample.as_bytes().to_vec();
    for _ in 0..random.usize(1..5) {
        let start = random.usize(..=bytes.len());
        let range = start..bytes.len().min(start + random.usize(..4));
        let piece = match random.usize(..8) {
            0 => vec![random.u8(..)],
            1 => vec![0xff, 0xfe],
            2 => bytes[random.usize(..=start)..start].to_vec(),
            _ => random.choice(pieces).unwrap().into(),
        };
        bytes.splice(range, piece);
    }
    bytes
}

/// No reader panics, and a trace that is accepted survives recognition, printing and reading again.
#[test]
fn fuzz() {
    let trace = "op,address\nA 1 0x10\n\"B, c\";-2;3\nA 2 0x18 # note\nA 3 0x20\nA 4 0x28\n";
    let samples = [trace, LACKEY, include_str!("../samples/cholesky.nest"), crate::formats::VERSION_1];
    let mut accepted = [0; 3];
    for seed in crate::properties::cases(40_000) {
        let random = &mut Rng::with_seed(seed);
        let bytes = mutate(random, samples[seed as usize % samples.len()]);
        let radix = random.choice([Radix::Decimal, Radix::Hexadecimal]).unwrap();
        if let Ok(trace) = entries(&bytes[..], Options { radix, header: random.bool(), data_only: random.bool() }) {
            assert_eq!(expand(&parse(&nest_of(&trace, Search::default()))), trace, "seed {seed}");
            // The first line settles that this is not Lackey's output.
            let text = trace.iter().fold("0".to_owned(), |text, entry| format!("{text}\n{entry}"));
            assert_eq!(entries(text.as_bytes(), Options::default()).unwrap()[1..], trace, "seed {seed}");
            accepted[0] += 1;
        }
        accepted[1] += usize::from(Parser::new(&bytes[..]).all(|item| item.is_ok()));
        accepted[2] += usize::from(json::parse(&bytes).is_ok());
    }
    assert!(accepted.iter().all(|&count| count > 0), "the mutations are too harsh: {accepted:?}");
}
