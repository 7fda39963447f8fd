//! How much of isl's notation is read at once.
//!
//! isl's parser recurses without a bound, and its budget counts neither the size of a matrix nor that of a number.

/// The bytes between two semicolons, which bounds the recursion over a chain of operators.
const MAX_PIECE: usize = 16 << 10;
const MAX_NESTING: usize = 100;
/// The names in one list, and the divisions between two semicolons. Each is a column of isl's matrices.
const MAX_DIMENSIONS: usize = 64;
const MAX_DIGITS: usize = 20;
const MAX_EXPONENT: u32 = 64;

/// The offset at which `text` passes a limit, and that limit in words.
pub(super) fn excess(text: &str) -> Option<(usize, String)> {
    // The commas so far in each open bracket, since the last semicolon or colon in it.
    let mut commas = vec![0];
    let (mut piece_start, mut divisions) = (0, 0);
    for (offset, letter) in text.char_indices() {
        let rest = &text[offset..];
        let digits = |text: &str| text.bytes().take(MAX_DIGITS + 1).take_while(u8::is_ascii_digit).count();
        match letter {
            '(' | '[' | '{' => commas.push(0),
            ')' | ']' | '}' if commas.len() > 1 => _ = commas.pop(),
            ',' => *commas.last_mut()? += 1,
            ':' => *commas.last_mut()? = 0,
            ';' => (piece_start, divisions, *commas.last_mut()?) = (offset, 0, 0),
            _ => {
                divisions += usize::from(["/", "%", "mod", "floord", "ceild"].iter().any(|sign| rest.starts_with(sign)))
            }
        }
        let exponent = rest.strip_prefix('^').map(|rest| rest.trim_start_matches([' ', '\n', '(', '+', '-']));
        let is_huge = |rest: &str| rest[..digits(rest)].parse::<u128>().is_ok_and(|power| power > MAX_EXPONENT.into());
        let limit = match () {
            _ if commas.len() > MAX_NESTING + 1 => format!("brackets nest more than {MAX_NESTING} deep"),
            _ if offset - piece_start > MAX_PIECE => format!("a piece is longer than {MAX_PIECE} bytes"),
            _ if commas[commas.len() - 1] >= MAX_DIMENSIONS => format!("a list has more than {MAX_DIMENSIONS} items"),
            _ if divisions > MAX_DIMENSIONS => format!("a piece has more than {MAX_DIMENSIONS} divisions"),
            _ if digits(rest) > MAX_DIGITS => format!("a number has more than {MAX_DIGITS} digits"),
            _ if exponent.is_some_and(is_huge) => format!("an exponent is above {MAX_EXPONENT}"),
            _ => continue,
        };
        return Some((offset, limit));
    }
    None
}
