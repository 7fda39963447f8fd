//! Random polynomial nests, run by an evaluator that shares nothing with the crate's.

use fastrand::Rng;
use tessel_plr::{Entry, Field, Item, Loop, Monomial, Polynomial, Radix, Search, Val, json, recognize};

use crate::{binomial, entry, expand, parse, print};

/// `TESSEL_PLR_CASES` asks for a longer run.
pub fn cases(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("TESSEL_PLR_CASES").map_or(usual, |cases| cases.parse().expect("TESSEL_PLR_CASES is a number"))
}

fn polynomial(random: &mut Rng, depth: usize, constant: i128, scale: i128, degree: usize) -> Polynomial {
    let mut terms = vec![(Monomial::ONE, constant)];
    for _ in 0..random.usize(0..=depth + 1) {
        let powers: Vec<_> = (0..depth).map(|_| if random.bool() { 0 } else { random.usize(1..=degree) }).collect();
        terms.push((Monomial::new(&powers).unwrap(), random.i128(-scale..=scale)));
    }
    Polynomial::sum(terms).unwrap()
}

/// A small `scale` makes for many accidental regularities.
fn item(random: &mut Rng, depth: usize, scale: i128) -> Item {
    if depth > 0 && (depth == 3 || random.bool()) {
        let tag = random.choice([None, None, Some("A"), Some("i0"), Some("a \"b\", c")]).unwrap().map(Field::Tag);
        let numbers = (0..random.usize(1..3)).map(|_| {
            let (constant, radix) = (random.i128(-scale..=scale), [Radix::Decimal, Radix::Hexadecimal]);
            Field::Number(polynomial(random, depth, constant, scale, 3), random.choice(radix).unwrap())
        });
        return Item::Val(Val::new(tag.into_iter().chain(numbers)));
    }
    let count = random.i128(0..9);
    let bound = polynomial(random, depth, count, 1, if depth == 1 { 2 } else { 1 });
    Item::Loop(Loop { bound, body: (0..random.usize(1..4)).map(|_| item(random, depth + 1, scale)).collect() })
}

fn evaluate(polynomial: &Polynomial, counters: &[i128]) -> i128 {
    let power = |monomial: Monomial| monomial.powers().zip(counters).map(|(k, &x)| binomial(x, k)).product::<i128>();
    polynomial.terms().map(|(monomial, coefficient)| coefficient * power(monomial)).sum()
}

fn run(item: &Item, counters: &[i128], trace: &mut Vec<Entry>) {
    match item {
        Item::Loop(nest) => (0..evaluate(&nest.bound, counters))
            .for_each(|x| nest.body.iter().for_each(|item| run(item, &[counters, &[x]].concat(), trace))),
        Item::Val(val) => {
            let mut entry = Entry::default();
            for field in val.fields() {
                match field {
                    Field::Tag(tag) => entry.tag(tag),
                    Field::Number(number, radix) => entry.number(evaluate(number, counters), radix),
                };
            }
            trace.push(entry);
        }
    }
}

fn random_trace(random: &mut Rng) -> (Vec<Item>, Vec<Entry>) {
    let scale = random.choice([1, 3, 1000, 1 << 40]).unwrap();
    let nests: Vec<_> = (0..random.usize(1..3)).map(|_| item(random, 0, scale)).collect();
    let mut trace = Vec::new();
    nests.iter().for_each(|nest| run(nest, &[], &mut trace));
    (nests, trace)
}

fn add_noise(random: &mut Rng, trace: &mut Vec<Entry>) {
    for _ in 0..random.usize(1..=1 + trace.len() / 20) {
        let (place, noise) = (random.usize(..=trace.len()), entry([random.i128(-3..3)]));
        match random.usize(..3) {
            0 if place < trace.len() => trace[place] = noise,
            1 if place < trace.len() => drop(trace.remove(place)),
            _ => trace.insert(place, noise),
        }
    }
}

fn random_search(random: &mut Rng) -> Search {
    let other = Search { window: random.usize(1..12), degree: random.usize(..6), affine: random.usize(..3) == 0 };
    if random.bool() { Search::default() } else { other }
}

#[test]
fn a_recognized_nest_expands_to_its_trace() {
    let (mut entries, mut lines) = (0, 0);
    for seed in cases(1500) {
        let random = &mut Rng::with_seed(seed);
        let (nests, mut trace) = random_trace(random);
        assert!(expand(&nests) == trace, "seed {seed}: the expansion is wrong");
        let items = recognize(&trace, Search::default());
        assert!(expand(&items) == trace, "seed {seed}");
        (entries, lines) = (entries + trace.len(), lines + print(&items).lines().count());

        if random.bool() {
            add_noise(random, &mut trace);
        }
        let search = random_search(random);
        let items = recognize(&trace, search);
        assert!(expand(&items) == trace, "seed {seed}, with noise");
        assert!(!search.affine || items.iter().all(Item::is_affine), "seed {seed}");
    }
    assert!(lines * 4 < entries, "{entries} entries took {lines} lines");
}

#[test]
fn sequences_of_few_values_expand_to_themselves() {
    for seed in cases(300) {
        let random = &mut Rng::with_seed(seed);
        let values = random.i128(2..5);
        let trace: Vec<_> = (0..300).map(|_| entry([random.i128(0..values)])).collect();
        assert!(expand(&recognize(&trace, random_search(random))) == trace, "seed {seed}");
    }
}

#[test]
fn printed_nests_parse_back() {
    for seed in cases(300) {
        let nests = [item(&mut Rng::with_seed(seed), 0, 1 << 70)];
        assert_eq!(parse(&print(&nests)), nests);
        assert_eq!(print(&parse(&print(&nests))), print(&nests));
        assert_eq!(print(&json::parse(&crate::formats::to_json(None, &nests)).unwrap()), print(&nests));
    }
}
