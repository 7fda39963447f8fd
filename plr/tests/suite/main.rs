//! Tests of the crate through its public interface.

mod formats;
mod paper;
mod properties;
mod readers;
mod search;

use tessel_plr::notation::Parser;
use tessel_plr::{Entry, Item, Overflow, Radix, Search, recognize};

fn entry(numbers: impl IntoIterator<Item = i128>) -> Entry {
    let mut entry = Entry::default();
    for number in numbers {
        entry.number(number, Radix::Decimal);
    }
    entry
}

fn print(items: &[Item]) -> String {
    items.iter().map(Item::to_string).collect()
}

fn parse(nest: &str) -> Vec<Item> {
    Parser::new(nest.as_bytes()).collect::<Result<_, _>>().unwrap()
}

fn expand(items: &[Item]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for item in items {
        let expanded = item.expand(|entry| {
            entries.push(entry.clone());
            Ok::<_, Overflow>(())
        });
        expanded.unwrap();
    }
    entries
}

/// The nest of a trace, which must expand back to it.
fn nest_of(trace: &[Entry], search: Search) -> String {
    let items = recognize(trace, search);
    assert!(expand(&items) == trace, "this does not expand to its trace:\n{}", print(&items));
    print(&items)
}

fn nest_of_values(values: impl IntoIterator<Item = i128>, search: Search) -> String {
    nest_of(&values.into_iter().map(|value| entry([value])).collect::<Vec<_>>(), search)
}

fn binomial(x: i128, power: usize) -> i128 {
    (0..power as i128).map(|k| x - k).product::<i128>() / (1..=power as i128).product::<i128>()
}
