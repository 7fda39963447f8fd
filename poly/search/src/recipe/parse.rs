//! The text of a schedule file. `docs/schedules.md` is the reference.

use tessel_model::Location;
use tessel_model::text::ParseError;

use super::{Action, IslSchedule, LoopName, Recipe, Schedules, Step, VERSION};

type Parsed<T> = Result<T, ParseError>;

const STEPS: &str =
    "interchange, reverse, skew, shift, tile, fuse, distribute, unroll-and-jam, vectorize, parallel, box and isl";

/// The largest tile, factor or shift; bounds built from them then fit 64 bits.
const LARGEST: i64 = 65536;

/// The most copies of a statement that one step may ask for.
const LARGEST_UNROLLING: i64 = 64;

impl Schedules {
    /// Takes UTF-8, or UTF-16 with a byte order mark, and any kind of line end.
    pub fn parse(bytes: &[u8]) -> Parsed<Self> {
        let text = without_comments(&decode(bytes).replace("\r\n", "\n").replace('\r', "\n"));
        let (mut schedules, mut start) = (Self::default(), 0);
        while start < text.len() {
            let mut line = Line::at(&text, start);
            schedules.add(&mut line)?;
            start = line.end + 1;
        }
        Ok(schedules)
    }

    fn add(&mut self, line: &mut Line) -> Parsed<()> {
        let Some(&first) = line.words.first() else { return Ok(()) };
        match first.text.to_lowercase().as_str() {
            "tessel-schedule" => line.version(),
            "function" => {
                let name = line.function_name()?;
                if self.recipes.iter().any(|recipe| recipe.function == name) {
                    return line.fail(line.words[1].offset, format!("the function `{name}` already has a schedule"));
                }
                self.recipes.push(Recipe { function: name, steps: Vec::new() });
                Ok(())
            }
            keyword => {
                let step = line.step(keyword)?;
                let Some(recipe) = self.recipes.last_mut() else {
                    return line.fail(first.offset, "a line `function NAME` must come before the first step");
                };
                recipe.steps.push(step);
                Ok(())
            }
        }
    }
}

fn decode(bytes: &[u8]) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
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
    words: Vec<Word<'a>>,
    /// The offset of the line end. An isl schedule moves it to that of its last line.
    end: usize,
}

impl<'a> Line<'a> {
    fn at(file: &'a str, start: usize) -> Self {
        let end = line_end(file, start);
        let (mut words, mut offset) = (Vec::new(), start);
        for text in file[start..end].split([' ', ',', '=', ';']) {
            words.extend((!text.is_empty()).then_some(Word { text, offset }));
            offset += text.len() + 1;
        }
        Self { file, words, end }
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
            return self
                .fail(word.offset, format!("this Tessel reads version {VERSION} of the format, not `{}`", word.text));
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
        let (action, loops, text) = if keyword.split(['@', '{', '[']).next() == Some("isl") {
            let head = self.words[0].text.split(['{', '[']).next().unwrap_or_default();
            let nest = head.find('@').map(|at| self.loop_name(Word { text: &head[at..], offset: start + at }));
            let nest = nest.into_iter().collect::<Parsed<_>>()?;
            (Action::Isl(self.isl_schedule(start + head.len())?), nest, head.into())
        } else {
            let (action, loops) = self.transformation(keyword)?;
            (action, loops, self.file[start..self.end].split_whitespace().collect::<Vec<_>>().join(" "))
        };
        Ok(Step { action, loops, text, line: self.location(start).line })
    }

    fn transformation(&self, keyword: &str) -> Parsed<(Action, Vec<LoopName>)> {
        let is_number =
            |word: &Word| word.text.starts_with(|letter: char| letter.is_ascii_digit() || "+-−".contains(letter));
        let (numbers, names): (Vec<Word>, Vec<Word>) = self.words[1..].iter().partition(|word| is_number(word));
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
                    format!("`{}` is not a step; the steps are {STEPS}", self.words[0].text),
                );
            }
        };
        Ok((action, names.into_iter().map(|word| self.loop_name(word)).collect::<Parsed<_>>()?))
    }

    fn number(&self, word: Word, least: i64, most: i64) -> Parsed<i64> {
        match word.text.replace('−', "-").parse() {
            Ok(number) if (least..=most).contains(&number) => Ok(number),
            _ => self.fail(word.offset, format!("expected a whole number from {least} to {most}, not `{}`", word.text)),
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
        let line =
            line.map(|text| self.number(Word { text, offset: word.offset + counter.len() + 1 }, 1, u32::MAX.into()));
        let (counter, is_tile) = counter.strip_suffix(".tile").map_or((counter, false), |counter| (counter, true));
        Ok(LoopName { counter: counter.into(), is_tile, line: line.transpose()?.map(|line| line as u32) })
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
