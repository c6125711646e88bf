//! Bounds the gradient of a program over a box, by differentiating with intervals.

use super::{Id, Interval, Op, Program};

/// Every gradient that a value has in the box.
#[derive(Clone, Copy, Default)]
struct Gradient {
    parts: [Interval; 3],
    /// A bound on the length, which is often tighter than the parts can say.
    length: f32,
}

impl Gradient {
    /// The chain rule: the sum of each operand's gradient times the derivative by that operand.
    fn chained(terms: &[(Interval, Gradient)]) -> Self {
        let mut sum = Self::default();
        for &(derivative, operand) in terms {
            for (total, part) in sum.parts.iter_mut().zip(operand.parts) {
                *total = *total + derivative * part;
            }
            sum.length += (derivative * Interval::point(operand.length)).magnitude();
        }
        let squares = sum.parts.iter().map(|part| part.magnitude().powi(2));
        sum.limited(squares.sum::<f32>().sqrt())
    }

    /// Either gradient, or any weighted mean of the two.
    fn hull(self, other: Self) -> Self {
        Self {
            parts: std::array::from_fn(|axis| self.parts[axis].hull(other.parts[axis])),
            length: self.length.max(other.length),
        }
    }

    fn limited(self, length: f32) -> Self {
        let length = self.length.min(length);
        let clamp = |end: f32| end.max(-length).min(length);
        Self {
            parts: (self.parts).map(|part| Interval::new(clamp(part.lo), clamp(part.hi))),
            length,
        }
    }
}

/// How much the map with these three gradients can stretch a distance: a bound on its Jacobian's
/// largest singular value, by Gershgorin's theorem. It is exact for a rotation.
fn stretch(rows: [Gradient; 3]) -> f32 {
    let product = |i: usize, j: usize| {
        let dot = (0..3).fold(Interval::default(), |sum, axis| {
            sum + rows[i].parts[axis] * rows[j].parts[axis]
        });
        dot.magnitude().min(rows[i].length * rows[j].length)
    };
    let widest = (0..3).map(|i| (0..3).map(|j| product(i, j)).sum::<f32>());
    let trace = rows.iter().map(|row| row.length * row.length).sum();
    widest.fold(0.0, f32::max).min(trace).sqrt()
}

fn differentiate(
    op: Op,
    result: Interval,
    [a, b, c]: [Interval; 3],
    [da, db, dc]: [Gradient; 3],
) -> Gradient {
    use Op::*;
    let chain = Gradient::chained;
    let one = Interval::point(1.0);
    let signed = Interval::new(-1.0, 1.0);
    let of = |op: Op| op.apply_interval([a, b, c]);
    // The gradient of whichever operand can be the smaller, given by how much `a` exceeds `b`.
    let lesser = |gap: Interval, reach: f32| match gap {
        gap if gap.hi < -reach => da,
        gap if gap.lo > reach => db,
        _ => da.hull(db),
    };
    match op {
        Position(axis) => {
            let mut parts = [Interval::default(); 3];
            parts[axis as usize] = one;
            Gradient { parts, length: 1.0 }
        }
        Const(_) | Time | Param(_) | Floor | Less | Hash => Gradient::default(),
        WorldPosition(_) | Normal(_) | WorldNormal(_) | ToEye(_) | Texture { .. } | Share => {
            Gradient {
                parts: [Interval::ALL; 3],
                length: f32::INFINITY,
            }
        }
        Neg => chain(&[(-one, da)]),
        Abs => chain(&[(Interval::new(a.lo.signum(), a.hi.signum()), da)]),
        Square => chain(&[(a + a, da)]),
        Sqrt => chain(&[(one / (result + result), da)]),
        Sin => chain(&[(of(Cos), da)]),
        Cos => chain(&[(-of(Sin), da)]),
        Exp => chain(&[(result, da)]),
        Log => chain(&[(one / a, da)]),
        Add => chain(&[(one, da), (one, db)]),
        Sub => chain(&[(one, da), (-one, db)]),
        Mul => chain(&[(b, da), (a, db)]),
        Div => chain(&[(one / b, da), (-result / b, db)]),
        Min => lesser(a - b, 0.0),
        Max => lesser(b - a, 0.0),
        Atan2 => {
            let square = a.square() + b.square();
            let turn = chain(&[(b / square, da), (-a / square, db)]);
            turn.limited(stretch([da, db, Gradient::default()]) / square.lo.sqrt())
        }
        Select if !a.contains(0.0) => db,
        Select if a.lo == a.hi => dc,
        Select => db.hull(dc),
        Mix if c.lo >= 0.0 && c.hi <= 1.0 => chain(&[(one, da.hull(db)), (b - a, dc)]),
        Mix => chain(&[(one - c, da), (c, db), (b - a, dc)]),
        Length => {
            let cosine = |side: Interval| {
                let ratio = side / result;
                Interval::new(ratio.lo.max(signed.lo), ratio.hi.min(signed.hi))
            };
            chain(&[(cosine(a), da), (cosine(b), db), (cosine(c), dc)])
                .limited(stretch([da, db, dc]))
        }
        Union => chain(&[
            (one, lesser(a - b, c.hi.max(0.0))),
            (Interval::new(-0.25, 0.0), dc),
        ]),
    }
}

/// Bounds the distance's gradient, given the range of every value and which of them vary.
pub(super) fn steepest(program: &Program, varying: &[Id], ranges: &[Interval]) -> f32 {
    let mut gradients = vec![Gradient::default(); ranges.len()];
    for &id in varying {
        let inst = &program[id];
        let (args, slopes) = (inst.gather(ranges), inst.gather(&gradients));
        let mut gradient = differentiate(inst.op, ranges[id.index()], args, slopes);
        if let Some(point) = program.steady_in(id)
            && point.iter().all(|&coordinate| coordinate < id)
        {
            gradient = gradient.limited(stretch(point.map(|id| gradients[id.index()])));
        }
        gradients[id.index()] = gradient;
    }
    gradients[program.distance.index()].length
}
