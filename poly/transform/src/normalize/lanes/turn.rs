//! Swaps the two loops over an image that the source walks column by column.

use tessel_analysis::dataflow::conjuncts;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, Scop, Statement};

use super::columns::Column;
use crate::normalize::is_temporary;

/// Makes `column` the loop along the rows, if the loop around it is that and all pixels are independent.
pub fn along_rows(scop: &mut Scop, column: Column) -> bool {
    let (range, inner, outer) = (column.body(scop), column.depth, column.depth - 1);
    let around = Column { id: scop.statements[range.start].loops[outer], depth: outer };
    let own = column.own_temporaries(scop, range.clone());
    let body = &scop.statements[range.clone()];
    let place = |write: &Access, depth| write.subscripts.iter().position(|value| *value == Int::counter(depth));
    let places = |write: &Access| place(write, inner).zip(place(write, outer));
    let is_own_pixel = |write: &Access| {
        let mut writes = body.iter().map(|each| &each.write).filter(|other| other.array == write.array);
        places(write).is_some_and(|(row, cell)| row < cell)
            && writes.all(|other| places(other) == places(write))
            && body.iter().flat_map(Statement::reads).all(|read| read.array != write.array)
    };
    let is_free = |statement: &Statement| {
        let has_both = |part: &Cond| [inner, outer].iter().all(|&at| part.mentions(&|var| var == Var::Counter(at)));
        let write = &statement.write;
        !statement.ordered
            && !conjuncts(&statement.domain).iter().any(has_both)
            && if is_temporary(scop, write.array) { own.contains(&write.array) } else { is_own_pixel(write) }
    };
    let ends_early = scop[column.id].ends_early || scop[around.id].ends_early;
    if ends_early || around.body(scop) != range || !body.iter().all(is_free) {
        return false;
    }

    let swapped = |var| match var {
        Var::Counter(at) if at == inner || at == outer => Some(Int::counter(inner + outer - at)),
        _ => None,
    };
    for at in range {
        let statement = scop.statements[at].substitute(&swapped).map_accesses(&|access| {
            let mut access = access.clone();
            if own.contains(&access.array) {
                access.subscripts.swap(inner, outer);
            }
            access
        });
        statement.loops[outer..].iter().for_each(|&id| scop[id].source_value = None);
        scop.statements[at] = statement;
    }
    let name = scop[column.id].name.clone();
    scop[column.id].name = std::mem::replace(&mut scop[around.id].name, name);
    true
}
