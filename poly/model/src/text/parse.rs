//! Declarations, loops and statements from text.

use std::str::FromStr;

use super::operators::named_type;
use super::syntax::{Syntax, arguments, expression, ints, operand};
use super::tokens::{Token, Tokens};
use super::values::Values;
use super::{ParseError, Parsed, VERSION, fail};
use crate::arith::{Cond, Int, Var};
use crate::{Array, Input, Location, Loop, LoopId, Scop, Statement, Storage, Type};

/// The most loops around a statement, and the most dimensions of an array.
const MAX_DIMENSIONS: usize = 32;
const MAX_PARAMETERS: usize = 256;
const MAX_STATEMENTS: usize = 1000;

impl FromStr for Scop {
    type Err = ParseError;

    fn from_str(text: &str) -> Parsed<Self> {
        let scop = Scop {
            params: Vec::new(),
            context: Cond::TRUE,
            inputs: Vec::new(),
            arrays: Vec::new(),
            loops: Vec::new(),
            statements: Vec::new(),
        };
        let mut parser = Parser { tokens: Tokens::new(text)?, scop, loops: Vec::new() };
        parser.header()?;
        while parser.declaration()? {
            parser.tokens.expect(";")?;
        }
        while *parser.tokens.peek() != Token::End {
            parser.item(&Cond::TRUE)?;
        }
        Ok(parser.scop)
    }
}

struct Parser {
    tokens: Tokens,
    scop: Scop,
    /// The loops that are open.
    loops: Vec<LoopId>,
}

impl Parser {
    fn header(&mut self) -> Parsed<()> {
        self.tokens.expect("scop")?;
        let location = self.tokens.location();
        match self.tokens.number()? {
            VERSION => Ok(()),
            other => fail(location, format!("this is version {other} of the format; only {VERSION} can be read")),
        }
    }

    fn variable(&self, name: &str) -> Option<Var> {
        let counter = self.loops.iter().position(|&id| self.scop[id].name == name).map(Var::Counter);
        counter.or_else(|| self.scop.params.iter().position(|param| param == name).map(Var::Param))
    }

    fn new_name(&mut self) -> Parsed<String> {
        let location = self.tokens.location();
        let name = self.tokens.name()?;
        let inputs = self.scop.inputs.iter().map(|input| &input.name);
        let mut values = inputs.chain(self.scop.arrays.iter().map(|array| &array.name));
        if self.variable(&name).is_some() || values.any(|other| *other == name) {
            return fail(location, format!("`{name}` is already declared"));
        }
        Ok(name)
    }

    fn cond(&mut self) -> Parsed<Cond> {
        expression(&mut self.tokens)?.cond(&|name| self.variable(name))
    }

    fn ty(&mut self) -> Parsed<Type> {
        let ty = if let Token::Name(name) = self.tokens.peek() { named_type(name) } else { None };
        let Some(ty) = ty else { return self.tokens.expected("a type, such as `f64` or `i32`") };
        self.tokens.advance();
        Ok(ty)
    }

    /// Reads one declaration, if one comes next.
    fn declaration(&mut self) -> Parsed<bool> {
        if self.tokens.eat("context") {
            self.scop.context = self.scop.context.clone() & self.cond()?;
            return Ok(true);
        }
        let Some(kind) =
            ["params", "input", "array", "rows", "temporary"].into_iter().find(|word| self.tokens.eat(word))
        else {
            return Ok(false);
        };
        let ty = if kind == "params" { Type::Int(64) } else { self.ty()? };
        loop {
            let name = self.new_name()?;
            match kind {
                "params" if self.scop.params.len() == MAX_PARAMETERS => {
                    return fail(self.tokens.location(), format!("there are more than {MAX_PARAMETERS} parameters"));
                }
                "params" => self.scop.params.push(name),
                "input" => self.scop.inputs.push(Input { name, ty }),
                _ => {
                    let storage = self.storage(kind, ty)?;
                    self.scop.arrays.push(Array { name, element: ty, storage });
                }
            }
            if !self.tokens.eat(",") {
                return Ok(true);
            }
        }
    }

    fn storage(&mut self, kind: &str, element: Type) -> Parsed<Storage> {
        if kind == "temporary" {
            return Ok(Storage::Temporary);
        }
        let strides = match self.tokens.eat("strides") {
            true => ints(&arguments(&mut self.tokens, 0)?, &|name| self.variable(name))?,
            false if kind == "rows" => return self.tokens.expected("`strides`"),
            false => self.shape(element)?,
        };
        let align = if self.tokens.eat("align") { self.tokens.number()? } else { element.bytes() as u32 };
        Ok(if kind == "rows" { Storage::Rows { strides, align } } else { Storage::Memory { strides, align } })
    }

    /// The strides of a C array, `[][n][m]`.
    fn shape(&mut self, element: Type) -> Parsed<Vec<Int>> {
        let mut strides: Vec<Int> = Vec::new();
        while self.tokens.eat("[") {
            if strides.len() == MAX_DIMENSIONS {
                return fail(self.tokens.location(), format!("the array has more than {MAX_DIMENSIONS} dimensions"));
            }
            if !strides.is_empty() || *self.tokens.peek() != Token::Fixed("]") {
                let syntax = expression(&mut self.tokens)?;
                let size = syntax.int(&|name| self.variable(name))?;
                strides = strides
                    .into_iter()
                    .map(|stride| syntax.arithmetic("*", stride, size.clone()))
                    .collect::<Parsed<_>>()?;
            }
            self.tokens.expect("]")?;
            strides.push((element.bytes() as i64).into());
        }
        Ok(strides)
    }

    fn location(&mut self) -> Parsed<Location> {
        if !self.tokens.eat("at") {
            return Ok(Location::default());
        }
        let line = self.tokens.number()?;
        self.tokens.expect(":")?;
        Ok(Location { line, column: self.tokens.number()? })
    }

    /// A loop or a statement, within `domain`.
    fn item(&mut self, domain: &Cond) -> Parsed<()> {
        if self.scop.statements.len() == MAX_STATEMENTS {
            return fail(self.tokens.location(), format!("there are more than {MAX_STATEMENTS} statements"));
        }
        if !self.tokens.eat("for") {
            let statement = self.statement(domain)?;
            self.scop.statements.push(statement);
            return self.tokens.expect(";");
        }
        if self.loops.len() == MAX_DIMENSIONS {
            return fail(self.tokens.location(), format!("the loops nest more than {MAX_DIMENSIONS} deep"));
        }
        let (id, name) = (LoopId(self.scop.loops.len()), self.new_name()?);
        self.scop.loops.push(Loop { name, location: Location::default(), source_value: None, ends_early: false });
        self.loops.push(id);
        let domain = domain.clone() & if self.tokens.eat(":") { self.cond()? } else { Cond::TRUE };
        self.scop[id].ends_early = self.tokens.eat_word("early");
        self.scop[id].location = self.location()?;
        self.tokens.expect("{")?;
        while !self.tokens.eat("}") {
            self.item(&domain)?;
        }
        self.loops.pop();
        Ok(())
    }

    fn lets(&mut self) -> Parsed<Vec<(String, Syntax)>> {
        let mut lets = Vec::new();
        while self.tokens.eat("let") {
            let name = self.new_name()?;
            self.tokens.expect("=")?;
            lets.push((name, expression(&mut self.tokens)?));
            self.tokens.expect(";")?;
        }
        Ok(lets)
    }

    fn statement(&mut self, domain: &Cond) -> Parsed<Statement> {
        let lets = self.lets()?;
        let target = operand(&mut self.tokens)?;
        self.tokens.expect("=")?;
        let value = expression(&mut self.tokens)?;
        let predicate = self.tokens.eat("if").then(|| expression(&mut self.tokens)).transpose()?;
        let domain = domain.clone() & if self.tokens.eat("where") { self.cond()? } else { Cond::TRUE };
        let ordered = self.tokens.eat("ordered");
        let location = self.location()?;
        let origin = if self.tokens.eat("origin") { self.tokens.number()? } else { self.scop.statements.len() };

        let variables = |name: &str| self.variable(name);
        let mut values = Values::new(&self.scop, &variables);
        lets.iter().try_for_each(|(name, value)| values.define(name, value))?;
        let write = values.access(&target)?;
        let value = values.expr(&value, self.scop[write.array].element)?;
        let predicate = predicate.map(|predicate| values.expr(&predicate, Type::Int(1))).transpose()?;
        Ok(Statement { loops: self.loops.clone(), domain, write, value, predicate, ordered, location, origin })
    }
}
