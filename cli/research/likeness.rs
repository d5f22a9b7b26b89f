//! Compares two tiny frames, in ways that tell a new shot from movement and from a change of light.

/// Every frame is squeezed to this many pixels a side.
pub const SIDE: usize = 48;
const HALF: usize = SIDE / 2;
const BLOCK: usize = 8;
const BLOCKS: usize = (SIDE / BLOCK).pow(2);
/// How far a block is followed, in pixels.
const REACH: usize = 4;
const BLACK: u8 = 19;

pub struct Tiny {
    /// Planes Y, U and V, in 4:2:0.
    bytes: Vec<u8>,
    /// The steps between neighbouring pixels, across and down.
    edges: Vec<i16>,
    /// The mean square of `edges`.
    pub detail: f32,
    /// How many pixels lie inside any black bars.
    area: usize,
}

fn distance(a: &[u8], b: &[u8]) -> u32 {
    a.iter().zip(b).map(|(a, b)| u32::from(a.abs_diff(*b))).sum()
}

fn mean_product(a: &[i16], b: &[i16]) -> f32 {
    a.iter().zip(b).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum::<i32>() as f32 / a.len() as f32
}

impl Tiny {
    pub fn new(bytes: &[u8]) -> Self {
        let luma = &bytes[..SIDE * SIDE];
        let lit = |first: usize, step: usize| luma[first..].iter().step_by(step).take(SIDE).any(|level| *level > BLACK);
        let [rows, columns] = [(SIDE, 1), (1, SIDE)].map(|(apart, step)| {
            let first = (0..SIDE).find(|line| lit(line * apart, step)).unwrap_or(SIDE);
            first..(first..SIDE).rfind(|line| lit(line * apart, step)).map_or(first, |last| last + 1)
        });
        // The rim is left out, since black bars have an edge that every shot shares. So may a caption, hence the limit.
        let mut edges = vec![0; 2 * SIDE * SIDE];
        for y in rows.start + 1..rows.end.saturating_sub(2) {
            for at in y * SIDE + columns.start + 1..y * SIDE + columns.end.saturating_sub(2) {
                let step = |to: usize| (i16::from(luma[to]) - i16::from(luma[at])).clamp(-40, 40);
                (edges[2 * at], edges[2 * at + 1]) = (step(at + 1), step(at + SIDE));
            }
        }
        let area = rows.len() * columns.len();
        Self { bytes: bytes.into(), detail: mean_product(&edges, &edges), edges, area }
    }

    /// The mean difference, in levels.
    pub fn distance(&self, other: &Self) -> f32 {
        distance(&self.bytes, &other.bytes) as f32 / self.bytes.len() as f32
    }

    pub fn is_blank(&self) -> bool {
        self.detail < 2.0
    }

    fn block_distance(&self, other: &Self, (x, y): (usize, usize), (to_x, to_y): (usize, usize)) -> u32 {
        let (ours, theirs) = (y * SIDE + x, to_y * SIDE + to_x);
        let row =
            |row| distance(&self.bytes[ours + row * SIDE..][..BLOCK], &other.bytes[theirs + row * SIDE..][..BLOCK]);
        (0..BLOCK).map(row).sum()
    }

    fn color_distance(&self, other: &Self, (x, y): (usize, usize), (to_x, to_y): (usize, usize)) -> u32 {
        let rows = [0, HALF].into_iter().flat_map(|plane| plane..plane + BLOCK / 2).map(|row| SIDE * SIDE + row * HALF);
        let (ours, theirs) = (y / 2 * HALF + x / 2, to_y / 2 * HALF + to_x / 2);
        rows.map(|row| distance(&self.bytes[row + ours..][..BLOCK / 2], &other.bytes[row + theirs..][..BLOCK / 2]))
            .sum()
    }

    /// How many levels a third of the picture changes by at least, once each block has moved by up to `reach`.
    /// A caption or a sticker covers less than that.
    fn change_within(&self, other: &Self, reach: usize) -> f32 {
        let mut costs: [u32; BLOCKS] = std::array::from_fn(|block| {
            let at @ (x, y) = (block % (SIDE / BLOCK) * BLOCK, block / (SIDE / BLOCK) * BLOCK);
            let near = |at: usize| at.saturating_sub(reach)..(at + reach).min(SIDE - BLOCK) + 1;
            let mut best = (self.block_distance(other, at, at), at);
            for to in near(y).flat_map(|y| near(x).map(move |x| (x, y))).filter(|to| *to != at) {
                let cost = self.block_distance(other, at, to);
                best = if cost < best.0 { (cost, to) } else { best };
            }
            best.0 + 2 * self.color_distance(other, at, best.1)
        });
        let shown = (self.area.max(other.area) / (BLOCK * BLOCK)).max(BLOCKS / 2);
        *costs.select_nth_unstable(BLOCKS - shown / 3).1 as f32 / (BLOCK * BLOCK) as f32
    }

    pub fn change(&self, other: &Self) -> f32 {
        self.change_within(other, 0)
    }

    /// The change that movement does not explain.
    pub fn novelty(&self, other: &Self) -> f32 {
        self.change_within(other, REACH)
    }

    /// Near 1 for the same shapes in any light, and near 0 for unrelated ones.
    pub fn resemblance(&self, other: &Self) -> f32 {
        mean_product(&self.edges, &other.edges) / ((self.detail + 1.0) * (other.detail + 1.0)).sqrt()
    }

    /// How far this frame is from an even mix of two others, as a share of how far they are apart.
    pub fn misfit(&self, before: &Self, after: &Self) -> f32 {
        let pixels = self.bytes.iter().zip(&before.bytes).zip(&after.bytes);
        let off = pixels.map(|((own, a), b)| u32::from((2 * u16::from(*own)).abs_diff(u16::from(*a) + u16::from(*b))));
        off.sum::<u32>() as f32 / 2.0 / distance(&before.bytes, &after.bytes).max(1) as f32
    }

    /// From 0 at `before` to 1 at `after`.
    pub fn progress(&self, before: &Self, after: &Self) -> f32 {
        let (from, to) = (distance(&self.bytes, &before.bytes), distance(&self.bytes, &after.bytes));
        from as f32 / (from + to).max(1) as f32
    }
}
