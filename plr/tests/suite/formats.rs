//! The stored forms of a nest.

use tessel_plr::notation::Parser;
use tessel_plr::{Item, Overflow, json};

use crate::{parse, print};

pub const VERSION_1: &str = include_str!("../samples/version1.json");

pub fn to_json(header: Option<&str>, items: &[Item]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut writer = json::Writer::new(&mut text, header).unwrap();
    items.iter().for_each(|item| writer.write(item).unwrap());
    writer.finish().unwrap();
    text
}

#[test]
fn version_1_is_read_and_written() {
    let items = json::parse(VERSION_1.as_bytes()).unwrap();
    let nest = "for i0 = 0 to 4\n  for i1 = 0 to 1*i0\n    val load , 0xfffffffffffffff0 - 8*i0~2*i1\nval end , 0\n";
    assert_eq!(print(&items), nest);
    assert_eq!(to_json(Some("op address"), &items), VERSION_1.as_bytes());
}

#[test]
fn bad_json_names_its_cause() {
    let error = |from, to| json::parse(VERSION_1.replace(from, to).as_bytes()).unwrap_err().to_string();
    assert!(error(r#""version":1"#, r#""version":2"#).starts_with("this is version 2"));
    assert_eq!(error("[2,1]", "[2,1,1]"), "item 1: i2 is not the counter of an enclosing loop");
    assert_eq!(error("[2,1]", "[16,1]"), "item 1: a power is above 15");
    assert_eq!(error("end", ""), "item 2: a field is empty");
}

#[test]
fn nests_may_be_typed_loosely() {
    let typed = "# a triangle\r\nfor i0=0 to 3\r\n\r\n\tfor i1 = 0 to i0+1 # inner\r\n\t\tval A,i1*2 - i0 + 1+1\r\n";
    assert_eq!(print(&parse(typed)), "for i0 = 0 to 3\n  for i1 = 0 to 1 + 1*i0\n    val A , 2 - 1*i0 + 2*i1\n");
}

#[test]
fn a_bad_nest_names_its_line_and_cause() {
    let too_deep: String = (0..17).map(|depth| format!("{:depth$}for i{depth} = 0 to 1\n", "")).collect();
    for (nest, message) in [
        ("val 1\n7 8", "line 2: expected `for` or `val` before `7 8`"),
        ("val 2*i0", "line 1: i0 is not the counter of an enclosing loop"),
        ("for i0 = 0 to i0\n val 1", "line 1: i0 is not the counter of an enclosing loop"),
        ("for i0 = 1 to 4\n val 1", "line 1: a loop at this depth starts with `for i0 = 0 to`"),
        ("for i0 = 0 to 4\nval 1", "line 1: the loop has no indented body"),
        ("for i0 = 0 to 4\n  val 1\n val 2", "line 3: the indent matches no enclosing loop"),
        ("for i0 = 0 to 4\n val i0*i0", "line 2: i0 occurs twice in a term; use a binomial power, i0~2"),
        ("val 1 +", "line 1: expected a number before ``"),
        (&too_deep, "line 17: loops are nested more than 16 deep"),
    ] {
        assert_eq!(Parser::new(nest.as_bytes()).find_map(Result::err).unwrap().to_string(), message);
    }
}

#[test]
fn an_expansion_that_overflows_says_so() {
    let nest = parse(&format!("for i0 = 0 to 3\n  val {}*i0", i128::MAX));
    assert_eq!(nest[0].expand(|_| Ok(())), Err(Overflow));
}
