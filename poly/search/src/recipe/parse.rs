//! The text of a schedule file. `docs/schedules.md` is the reference.

use std::path::Path;

use tessel_model::text::{self, ParseError};
use tessel_model::{Location, StatementId};

use super::openscop::{self, excerpt};
use super::{Action, IslSchedule, LoopName, OpenScop, Place, Recipe, Schedules, Step, VERSION};

type Parsed<T> = Result<T, ParseError>;

const STEPS: &str = "interchange, permute, reverse, skew, shift, split, tile, strip, fuse, distribute, unroll, \
                     unroll-and-jam, vectorize, pack, parallel, wavefront, box, auto, scop and isl";

/// The largest tile, factor or shift; bounds built from them then fit 64 bits.
const LARGEST: i64 = 65536;

/// The most copies of a statement that one step may ask for.
const LARGEST_UNROLLING: i64 = 64;

const MAX_FUNCTIONS: usize = 10_000;
/// The most steps for one function, the most loops in one step, and the most bytes on a line of its own.
const MAX_STEPS: usize = 1000;
const MAX_LOOPS: usize = 16;
const MAX_LINE: usize = 4096;
/// The isl operations for reading all the isl schedules of a file.
const BUDGET: u64 = 5_000_000;

impl Schedules {
    /// The error names the file, and the place in it.
    pub fn read(path: &Path) -> Result<Self, String> {
        let name = path.display();
        let text = text::read_file(path).map_err(|error| format!("cannot read '{name}': {error}"))?;
        Self::from_text(&text).map_err(|ParseError { location, message }| {
            format!("{name}:{}:{}: {message}", location.line, location.column)
        })
    }

    /// Takes UTF-8, or UTF-16 with a byte order mark, and any kind of line end.
    pub fn parse(bytes: &[u8]) -> Parsed<Self> {
        Self::from_text(&text::decode(bytes))
    }

    fn from_text(text: &str) -> Parsed<Self> {
        let blank = Self { is_blank: text.trim().is_empty(), ..Self::default() };
        let text = without_comments(text);
        // Pluto prints its log where it prints its result.
        let has_log = text.trim_start().get(..7).is_some_and(|start| start.eq_ignore_ascii_case("[pluto]"));
        let mut start = text.find(openscop::START).filter(|_| has_log).unwrap_or(0);
        let (mut schedules, mut number) = (blank, 1 + text[..start].matches('\n').count() as u32);
        tessel_model::isl::with_budget(BUDGET, || {
            while start < text.len() {
                let mut line = Line::at(&text, start, number);
                schedules.add(&mut line)?;
                number += text[start..=line.end].matches('\n').count() as u32;
                start = line.end + 1;
            }
            Ok(schedules)
        })
    }

    fn add(&mut self, line: &mut Line) -> Parsed<()> {
        let Some(&first) = line.words.first() else { return Ok(()) };
        match first.text.to_lowercase().as_str() {
            "tessel-schedule" => line.version(),
            "function" => {
                let name = line.function_name()?;
                if self.recipes.iter().any(|recipe| recipe.function.as_ref() == Some(&name)) {
                    return line.fail(line.words[1].offset, format!("the function `{name}` already has a schedule"));
                }
                self.begin(Some(name), line)
            }
            keyword => {
                let step = line.step(keyword)?;
                if matches!(step.action, Action::OpenScop(_))
                    && self.recipes.last().is_none_or(|last| last.function.is_none())
                {
                    self.begin(None, line)?;
                }
                match self.recipes.last_mut() {
                    None => line.fail(first.offset, "a line `function NAME` must come before the first step"),
                    Some(recipe) if recipe.steps.len() == MAX_STEPS => {
                        line.fail(first.offset, format!("the limit is {MAX_STEPS} steps for a function"))
                    }
                    Some(recipe) => {
                        recipe.steps.push(step);
                        Ok(())
                    }
                }
            }
        }
    }

    fn begin(&mut self, function: Option<String>, line: &Line) -> Parsed<()> {
        if self.recipes.len() == MAX_FUNCTIONS {
            return line.fail(line.words[0].offset, format!("the limit is {MAX_FUNCTIONS} functions"));
        }
        self.recipes.push(Recipe { function, line: line.number, steps: Vec::new() });
        Ok(())
    }
}

/// Every kind of blank becomes a space, which isl takes too.
fn without_comments(text: &str) -> String {
    text.lines().map(|line| line.split('#').next().unwrap_or(line).replace(char::is_whitespace, " ") + "\n").collect()
}

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    offset: usize,
}

struct Line<'a> {
    file: &'a str,
    number: u32,
    /// No more than a step can have, and one to show that there are more.
    words: Vec<Word<'a>>,
    /// The offset of the line end. An outright order moves it to that of its last line.
    end: usize,
}

impl<'a> Line<'a> {
    fn at(file: &'a str, start: usize, number: u32) -> Self {
        let end = line_end(file, start);
        let (mut words, mut offset) = (Vec::new(), start);
        for text in file[start..end].split([' ', ',', '=', ';']) {
            words.extend((!text.is_empty() && words.len() <= 2 * MAX_LOOPS + 1).then_some(Word { text, offset }));
            offset += text.len() + 1;
        }
        Self { file, number, words, end }
    }

    fn location(&self, offset: usize) -> Location {
        let before = &self.file[..offset];
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count() as u32 + 1;
        Location { line: before.matches('\n').count() as u32 + 1, column }
    }

    fn fail<T>(&self, offset: usize, message: impl Into<String>) -> Parsed<T> {
        Err(ParseError { location: self.location(offset), message: message.into() })
    }

    /// The offset of a word, or of the place where it is missing.
    fn place(&self, word: Option<&Word>) -> usize {
        word.map_or(self.file[..self.end].trim_end().len(), |word| word.offset)
    }

    fn only_argument(&self, usage: &str) -> Parsed<Word<'a>> {
        match self.words[1..] {
            [word] => Ok(word),
            _ => self.fail(self.place(self.words.get(2)), format!("expected `{usage}`")),
        }
    }

    fn version(&self) -> Parsed<()> {
        let word = self.only_argument("tessel-schedule VERSION")?;
        if word.text.parse() != Ok(VERSION) {
            return self.fail(
                word.offset,
                format!("this Tessel reads version {VERSION} of the format, not `{}`", excerpt(word.text)),
            );
        }
        Ok(())
    }

    fn function_name(&self) -> Parsed<String> {
        Ok(self
            .only_argument("function NAME")?
            .text
            .trim_end_matches(':')
            .trim_end_matches("()")
            .trim_matches('"')
            .into())
    }

    fn step(&mut self, keyword: &str) -> Parsed<Step> {
        let start = self.words[0].offset;
        let (action, loops, text) = if self.file[start..].starts_with(openscop::START) {
            (Action::OpenScop(self.openscop(start + openscop::START.len())?), Vec::new(), "OpenScop".into())
        } else if keyword.split(['@', '{', '[']).next() == Some("isl") {
            let head = self.words[0].text.split(['{', '[']).next().unwrap_or_default();
            let nest = head.find('@').map(|at| self.loop_name(Word { text: &head[at..], offset: start + at }));
            let nest = nest.into_iter().collect::<Parsed<_>>()?;
            (Action::Isl(self.isl_schedule(start + head.len())?), nest, head.into())
        } else {
            if self.end - start > MAX_LINE {
                return self.fail(start, format!("the limit is {MAX_LINE} bytes for a step"));
            }
            let (action, loops) = if keyword == "split" { self.split()? } else { self.transformation(keyword)? };
            (action, loops, self.file[start..self.end].split_whitespace().collect::<Vec<_>>().join(" "))
        };
        Ok(Step { action, loops, text, line: self.number })
    }

    fn split(&self) -> Parsed<(Action, Vec<LoopName>)> {
        let [_, name, point, ..] = self.words[..] else {
            return self.fail(self.place(None), "expected `split LOOP VALUE`");
        };
        let point = self.file[point.offset..self.end].trim();
        Ok((Action::Split(point.strip_prefix("at ").unwrap_or(point).into()), vec![self.loop_name(name)?]))
    }

    fn transformation(&self, keyword: &str) -> Parsed<(Action, Vec<LoopName>)> {
        let is_number =
            |word: &Word| word.text.starts_with(|letter: char| letter.is_ascii_digit() || "+-−".contains(letter));
        let (numbers, names): (Vec<Word>, Vec<Word>) = self.words[1..].iter().partition(|word| is_number(word));
        if let Some(word) = names.get(MAX_LOOPS).or(numbers.get(MAX_LOOPS)) {
            return self.fail(word.offset, format!("the limit is {MAX_LOOPS} loops in a step"));
        }
        let expect = |usage: &str, loops: usize, counts: &[usize]| {
            let most = counts.iter().copied().max().unwrap_or(0);
            match (names.get(loops), numbers.get(most)) {
                (None, None) if names.len() == loops && counts.contains(&numbers.len()) => Ok(()),
                (name, number) => self.fail(self.place(name.or(number)), format!("expected `{keyword} {usage}`")),
            }
        };
        let number = |at: usize, least: i64, most: i64| self.number(numbers[at], least, most);
        let action = match keyword {
            "interchange" => expect("LOOP LOOP", 2, &[0]).map(|()| Action::Interchange)?,
            "permute" => expect("LOOP LOOP...", names.len().max(2), &[0]).map(|()| Action::Permute)?,
            "scop" => {
                let is_line = |word: &Word| word.text.starts_with('@');
                expect("@LINE...", names.iter().take_while(|word| is_line(word)).count().max(1), &[0])?;
                Action::Scop
            }
            "auto" => expect("[LOOP]", names.len().min(1), &[0]).map(|()| Action::Auto)?,
            "wavefront" => expect("LOOP", 1, &[0]).map(|()| Action::Wavefront)?,
            "strip" => expect("LOOP SIZE", 1, &[1]).and_then(|()| number(0, 2, i32::MAX.into())).map(Action::Strip)?,
            "unroll" => {
                expect("LOOP FACTOR", 1, &[1]).and_then(|()| number(0, 1, LARGEST_UNROLLING)).map(Action::Unroll)?
            }
            "pack" => {
                expect("LOOP [LOOPS]", 1, &[0, 1])?;
                Action::Pack(
                    (!numbers.is_empty()).then(|| number(0, 0, LARGEST)).transpose()?.map(|loops| loops as usize),
                )
            }
            "reverse" => expect("LOOP", 1, &[0]).map(|()| Action::Reverse)?,
            "distribute" => expect("LOOP", 1, &[0]).map(|()| Action::Distribute)?,
            "parallel" => expect("LOOP", 1, &[0]).map(|()| Action::Parallel)?,
            "box" => expect("LOOP", 1, &[0]).map(|()| Action::Box)?,
            "fuse" => expect("LOOP LOOP", 2, &[0]).map(|()| Action::Fuse)?,
            "shift" => expect("LOOP AMOUNT", 1, &[1]).and_then(|()| number(0, -LARGEST, LARGEST)).map(Action::Shift)?,
            "skew" => {
                expect("LOOP OTHER [FACTOR]", 2, &[0, 1])?;
                Action::Skew(if numbers.is_empty() { 1 } else { number(0, -LARGEST_UNROLLING, LARGEST_UNROLLING)? })
            }
            "unroll-and-jam" => expect("LOOP FACTOR", 1, &[1])
                .and_then(|()| number(0, 1, LARGEST_UNROLLING))
                .map(Action::UnrollAndJam)?,
            "vectorize" => {
                expect("LOOP [LANES]", 1, &[0, 1])?;
                Action::Vectorize(numbers.first().map(|&word| self.lanes(word)).transpose()?)
            }
            "tile" => {
                // One size after all the loops is that of each.
                let is_shared = self.words.last().is_some_and(is_number)
                    && !self.file[self.words[0].offset..self.end].contains('=');
                expect(
                    "LOOP=SIZE...",
                    names.len().max(1),
                    &[if is_shared { 1 } else { names.len().max(1) }, names.len().max(1)],
                )?;
                Action::Tile((0..names.len()).map(|at| number(at % numbers.len(), 1, LARGEST)).collect::<Parsed<_>>()?)
            }
            _ => {
                return self.fail(
                    self.words[0].offset,
                    format!("`{}` is not a step; the steps are {STEPS}", excerpt(self.words[0].text)),
                );
            }
        };
        Ok((action, names.into_iter().map(|word| self.loop_name(word)).collect::<Parsed<_>>()?))
    }

    fn number(&self, word: Word, least: i64, most: i64) -> Parsed<i64> {
        match word.text.replace('−', "-").parse() {
            Ok(number) if (least..=most).contains(&number) => Ok(number),
            _ => self.fail(
                word.offset,
                format!("expected a whole number from {least} to {most}, not `{}`", excerpt(word.text)),
            ),
        }
    }

    fn lanes(&self, word: Word) -> Parsed<usize> {
        let lanes = self.number(word, 2, LARGEST_UNROLLING)? as usize;
        if lanes.is_power_of_two() { Ok(lanes) } else { self.fail(word.offset, "the lanes must be a power of two") }
    }

    fn loop_name(&self, word: Word) -> Parsed<LoopName> {
        let (counter, line) = word.text.split_once('@').map_or((word.text, None), |(name, line)| (name, Some(line)));
        if let Some((at, letter)) =
            counter.char_indices().find(|&(_, letter)| !letter.is_alphanumeric() && !"_.$'".contains(letter))
        {
            return self
                .fail(word.offset + at, format!("`{letter}` cannot be part of a loop's name, such as `i` or `i@12`"));
        }
        let place = line.map(|text| {
            let offset = word.offset + counter.len() + 1;
            Ok(match text.strip_prefix('S') {
                Some(text) => {
                    Place::Around(StatementId(self.number(Word { text, offset: offset + 1 }, 0, LARGEST)? as usize))
                }
                None => Place::Line(self.number(Word { text, offset }, 1, u32::MAX.into())? as u32),
            })
        });
        let (counter, is_tile) = counter.strip_suffix(".tile").map_or((counter, false), |counter| (counter, true));
        Ok(LoopName { counter: counter.into(), is_tile, place: place.transpose()? })
    }

    /// The SCoP runs from `start` to the line of the tag that closes it.
    fn openscop(&mut self, start: usize) -> Parsed<OpenScop> {
        let Some(length) = self.file[start..].find(openscop::END) else {
            return self.fail(self.words[0].offset, format!("`{}` is missing", openscop::END));
        };
        self.end = line_end(self.file, start + length);
        OpenScop::parse(&self.file[start..start + length])
            .or_else(|(offset, problem)| self.fail(start + offset, problem))
    }

    /// The schedule runs from `start` to the line of the brace that closes it.
    fn isl_schedule(&mut self, start: usize) -> Parsed<IslSchedule> {
        let mut depth = 0;
        let closes = |letter| {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            letter == '}' && depth <= 0
        };
        let Some(length) = self.file[start..].find(closes) else {
            return self.fail(self.words[0].offset, "the isl schedule has no closing `}`");
        };
        self.end = line_end(self.file, start + length);
        IslSchedule::parse(&self.file[start..self.end]).or_else(|(offset, problem)| self.fail(start + offset, problem))
    }
}

fn line_end(file: &str, from: usize) -> usize {
    file[from..].find('\n').map_or(file.len(), |length| from + length)
}
