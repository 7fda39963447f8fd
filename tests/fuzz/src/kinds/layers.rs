//! Layers of networks, and running sums over images.

use crate::notation::{counters, nest, sizes, up, when};
use crate::program::Operator::*;
use crate::program::{Array, Condition, Expr, Statement, Type};
use crate::writer::Writer;

/// Many filters over the planes of an image, with a stride and padding. A transposed layer scatters instead.
pub fn convolution_layer(w: &mut Writer) -> Vec<Statement> {
    let ([n, filters, planes, width, step], [f, y, x, c, p, q]) = (sizes(), counters());
    let (window, stride, pad, planes) = (w.few(width), w.pick(&[1, 1, 2, 2, 3]), w.pick(&[0, 1, 1, 2]), w.few(planes));
    let (row, column) = (y * stride + p - pad, x * stride + q - pad);
    let [outputs, taps] = [[(f, filters), (y, n), (x, n)], [(c, planes), (p, window), (q, window)]]
        .map(|loops| loops.map(|(counter, count)| (counter, 0.into(), count)));
    let weight = w.array(4).at([f, c, p, q]);
    if w.chance(20) {
        let add = w.array(3).at([f, row + pad, column + pad]).update(Add, weight * w.array(3).at([c, y, x]));
        return nest(&[outputs[0], taps[0], outputs[1], outputs[2], taps[1], taps[2]], vec![add]);
    }
    let (sum, out) = (w.local(0).get(), w.array(3).at([f, y, x]));
    let mut add = sum.update(Add, weight * w.array(3).at([c, row, column]));
    for margin in [row, n * stride - 1 - row, column, n * stride - 1 - column].into_iter().filter(|_| pad > 0) {
        add = when(Condition::NonNegative(margin), [add]);
    }
    let start = if w.chance(70) { w.array(1).at([f]) } else { out.clone() };
    let body = [vec![sum.set(start)], nest(&taps, vec![add]), vec![out.set(sum.combine(Max, Expr::Constant(0)))]];
    let mut columns = up(x, 0, n, body.concat());
    if let (Statement::Loop(each), true) = (&mut columns, stride == 1 && w.chance(40)) {
        w.shorten(step);
        each.stride = Some(step + 1);
    }
    nest(&outputs[..2], vec![columns])
}

/// A product of bytes of either sign, with zero points.
pub fn quantized(w: &mut Writer) -> Vec<Statement> {
    let ([n, m, p], [i, j, k]) = (sizes(), counters());
    let [a, b] = [[i, k], w.pick(&[[j, k], [k, j]])].map(|subscripts| {
        let element = w.pick(&[Type::I8, Type::I8, Type::U8, Type::U8, Type::I16]);
        let cell = w.declare(Array::new(element, 2, w.layout)).at(subscripts);
        w.pick(&[cell.clone(), cell.clone(), cell.clone() - Expr::Constant(100), cell + Expr::Index(m)])
    });
    w.element = Type::I32;
    let (out, sum) = (w.array(2).at([i, j]), w.local(0).get());
    let dot = [sum.set(Expr::Constant(5)), up(k, 0, p, [sum.update(Add, a * b)]), out.set(sum)];
    vec![up(i, 0, n, [up(j, 0, m, dot)])]
}

/// A summed-area table, by the recurrence in four terms or from a running sum.
pub fn integral(w: &mut Writer) -> Vec<Statement> {
    let ([n, m], [y, x]) = (sizes(), counters());
    let pixel = w.pick(&[Type::U8, Type::I16, Type::I32]);
    let pixel = w.declare(Array::new(pixel, 2, w.layout)).at([y, x]);
    w.element = w.pick(&[Type::U32, Type::I32, Type::U64, Type::U16]);
    let table = w.array(2);
    let (own, above) = (table.at([y + 1, x + 1]), table.at([y, x + 1]));
    if w.chance(50) {
        return vec![up(y, 0, n, [up(x, 0, m, [own.set(pixel + above + table.at([y + 1, x]) - table.at([y, x]))])])];
    }
    let sum = w.local(0).get();
    let row = up(x, 0, m, [sum.update(w.pick(&[Add, Sub]), pixel), own.set(above + sum.clone())]);
    vec![up(y, 0, n, [sum.set(Expr::Constant(0)), row])]
}
