//! The benchmark workloads: endless, seeded streams of integer pairs, each with its window.
//!
//! Invariant: this file uses nothing but `fastrand`, so that benchmarks can include it by path.

use fastrand::Rng;

/// How a workload draws its edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Skewed degrees, by recursive quadrants with the odds 0.57, 0.19, 0.19 and 0.05.
    Rmat,
    /// Both ends at random, four edges a vertex: one giant component.
    Uniform,
    /// Both ends at random, just dense enough for a giant component: constant merges and splits.
    Critical,
    /// One centre whose leaves come and go.
    Hub,
    /// Random edges of a square lattice, about 60% of them live: long paths.
    Grid,
    /// Ids that rise with time, so that a component's smallest id is always the next to leave.
    Growing,
}

/// A shape at some size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Workload {
    shape: Shape,
    vertices: u64,
}

impl Workload {
    /// The shape at its usual size, about a million vertices.
    pub(crate) fn new(shape: Shape) -> Workload {
        Workload::sized(shape, 1_000_000)
    }

    /// R-MAT rounds `vertices` up to a power of two, and the grid rounds it down to a square.
    pub(crate) fn sized(shape: Shape, vertices: u32) -> Workload {
        Workload { shape, vertices: u64::from(vertices.max(4)) }
    }

    /// How many of the latest events are meant to be live.
    pub(crate) fn window(self) -> u64 {
        match self.shape {
            Shape::Rmat | Shape::Uniform | Shape::Growing => 4 * self.vertices,
            Shape::Critical => self.vertices * 6 / 10,
            Shape::Hub => self.vertices / 2,
            Shape::Grid => {
                // Drawing 0.916 times the number of edges misses e^-0.916 = 40% of them.
                let side = self.vertices.isqrt();
                2 * side * (side - 1) * 916 / 1000
            }
        }
    }

    /// The stream for a seed. It never ends.
    pub(crate) fn edges(self, seed: u64) -> impl Iterator<Item = (u64, u64)> {
        let Workload { shape, vertices } = self;
        let mut rng = Rng::with_seed(seed);
        let (scale, side) = (vertices.next_power_of_two().ilog2(), vertices.isqrt());
        let reach = vertices.div_ceil(16);
        (0_u64..).map(move |position| {
            let (src, dst) = match shape {
                Shape::Rmat => rmat(&mut rng, scale),
                Shape::Uniform | Shape::Critical => (rng.u64(..vertices), rng.u64(..vertices)),
                Shape::Hub => (0, rng.u64(1..=vertices)),
                Shape::Grid => lattice(&mut rng, side),
                Shape::Growing => {
                    let newest = reach + position / 4;
                    return (newest, newest - rng.u64(1..=reach));
                }
            };
            (scramble(src), scramble(dst))
        })
    }
}

fn rmat(rng: &mut Rng, scale: u32) -> (u64, u64) {
    const BOUNDS: [u64; 3] = [(57 << 16) / 100, (76 << 16) / 100, (95 << 16) / 100];
    let (mut src, mut dst, mut bits) = (0, 0, 0);
    for level in 0..scale {
        // One draw serves four levels.
        bits = if level % 4 == 0 { rng.u64(..) } else { bits >> 16 };
        let quadrant: u64 = BOUNDS.iter().map(|&bound| u64::from(bits & 0xffff >= bound)).sum();
        src = (src << 1) | (quadrant >> 1);
        dst = (dst << 1) | (quadrant & 1);
    }
    (src, dst)
}

fn lattice(rng: &mut Rng, side: u64) -> (u64, u64) {
    let (line, step) = (rng.u64(..side), rng.u64(..side - 1));
    if rng.bool() {
        (line * side + step, line * side + step + 1)
    } else {
        (step * side + line, (step + 1) * side + line)
    }
}

/// A bijection on 64 bits, so that an id says nothing about its place in the graph. Each step can
/// be undone: an addition, multiplications by odd numbers, and xor with the upper half.
fn scramble(id: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    (0..3).fold(id.wrapping_add(ODD), |mixed, _| {
        let spread = mixed.wrapping_mul(ODD);
        spread ^ (spread >> 32)
    })
}
