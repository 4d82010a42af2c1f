//! The steps that one image goes through, and with it its masks and boxes.

use std::borrow::Cow;

use super::affine::{Affine, AffineMap, Matrix};
use super::batch::Mix;
use super::pad::{Fill, Margins, Padding, PaddingMode};
use super::pixel::{Erasure, Op};
use super::step::Step;
use super::warp::{Resampling, Warp};
use crate::image::{Filter, MAX_PIXELS, Orientation, Reason, Rect, Region, Size};

/// A chain of steps, merged into the fewest passes that give the same pixels. It does not depend
/// on the image's colour.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) input: Size,
    pub(super) size: Size,
    /// If pictures of other sizes follow it: how many pixels across and down are whole in all.
    pub(super) grid: Option<[u32; 2]>,
    /// The first is a warp, perhaps after a turn. Both are merged with decoding.
    pub(super) steps: Vec<Step>,
    /// How many of the steps all views of the image have in common. A warp follows them.
    pub(super) shared_len: usize,
    /// What is painted over the output; `None` while the steps before the output are planned.
    pub(super) erasures: Option<Vec<Erasure>>,
    /// Only the plan of a whole batch has these.
    pub(super) mixes: Vec<Mix>,
    /// The input's boxes as `[xmin, ymin, xmax, ymax]`; `None` for one that has been dropped.
    boxes: Vec<Option<[f64; 4]>>,
}

impl Plan {
    pub fn new(input: Size) -> Self {
        Self {
            input,
            size: input,
            steps: vec![Step::Warp(Warp::identity(input))],
            grid: None,
            shared_len: 0,
            erasures: None,
            mixes: Vec::new(),
            boxes: Vec::new(),
        }
    }

    /// Gives it the [boxes](Self::boxes_of) of the objects that it will be applied to.
    pub fn with_boxes(self, boxes: &[[f64; 4]]) -> Self {
        Self { boxes: boxes.iter().copied().map(Some).collect(), ..self }
    }

    /// The same plan, for a picture that `turn` makes into its input.
    pub(super) fn after_turn(&self, turn: Orientation) -> Cow<'_, Self> {
        if turn == Orientation::UPRIGHT {
            return Cow::Borrowed(self);
        }
        let (input, shared_len) = (turn.inverse().size(self.input), self.shared_len + 1);
        let steps = [&[Step::Turn(turn)], &self.steps[..]].concat();
        Cow::Owned(Self { input, steps, shared_len, ..self.clone() })
    }

    /// Starts with Pillow's `resize(size, box=region)`, whose filter reads beyond the region.
    pub fn stretching(input: Size, source: Region, size: Size, resampling: Resampling) -> Self {
        let (scaled, window) = (size, size.rect());
        let warp = Warp { source, scaled, window, resampling, ..Warp::identity(input) };
        Self { size, steps: vec![Step::Warp(warp)], ..Self::new(input) }
    }

    pub fn input(&self) -> Size {
        self.input
    }

    /// The size of the result so far.
    pub fn size(&self) -> Size {
        self.size
    }

    pub(super) fn check_size(&self) -> Result<(), Reason> {
        if self.size.pixels() as u64 > MAX_PIXELS {
            return Err(format!("the transforms make it {}, which is too large", self.size).into());
        }
        Ok(())
    }

    pub fn flip_horizontally(&mut self) {
        // A flip that comes before changes of pixel values is done with them, at no cost.
        let at = match &self.steps[..] {
            [.., Step::Pixels(ops)] if ops.iter().all(Op::commutes_with_flip) => {
                self.steps.len() - 1
            }
            _ => self.steps.len(),
        };
        self.warp_before(at).flip[0] ^= true;
    }

    pub fn flip_vertically(&mut self) {
        self.last_warp().flip[1] ^= true;
    }

    pub fn turn(&mut self, turn: Orientation) {
        if turn != Orientation::UPRIGHT {
            self.push(Step::Turn(turn));
            let turned = self.grid.map(|[across, down]| turn.size(Size::new(across, down)));
            self.grid = turned.map(|grid| [grid.width, grid.height]);
        }
    }

    /// `to` must lie within the result so far.
    pub fn crop(&mut self, mut to: Rect) {
        if let Some([across, down]) = self.grid
            && to.width.is_multiple_of(across)
            && to.height.is_multiple_of(down)
        {
            (to.x, to.y) = (to.x - to.x % across, to.y - to.y % down);
        }
        let warp = self.last_warp();
        let x = if warp.flip[0] { warp.window.width - to.x - to.width } else { to.x };
        let y = if warp.flip[1] { warp.window.height - to.y - to.height } else { to.y };
        warp.window = Rect { x: warp.window.x + x, y: warp.window.y + y, ..to };
        self.size = to.size();
    }

    pub fn resize(&mut self, to: Size, resampling: Resampling) {
        // Two resizes are not one: the first may lose detail.
        if self.last_warp().resizes() {
            if to == self.size {
                return;
            }
            self.steps.push(Step::Warp(Warp::identity(self.size)));
        }
        self.last_warp().resize(to, resampling);
        self.size = to;
    }

    pub fn pad(&mut self, margins: Margins, mode: PaddingMode, fill: Fill) {
        if margins != [0; 4] {
            self.push(Step::Pad(Padding::new(self.size, margins, mode, fill)));
        }
    }

    /// torchvision's `affine`.
    pub fn affine(&mut self, affine: &Affine, filter: Filter, fill: Fill) {
        self.map(affine.matrix(self.size), self.size, filter, fill);
    }

    /// torchvision's `rotate`: by `degrees` anticlockwise, and with `expand` onto a larger canvas.
    pub fn rotate(
        &mut self,
        degrees: f64,
        expand: bool,
        center: Option<[f64; 2]>,
        filter: Filter,
        fill: Fill,
    ) {
        let (matrix, size) = Matrix::rotation(self.size, degrees, expand, center);
        self.map(matrix, size, filter, fill);
    }

    /// `matrix` takes a point of the output back to the result so far. Two maps are not merged,
    /// because the first cuts off corners that the second would show.
    pub fn map(&mut self, matrix: Matrix, output: Size, filter: Filter, fill: Fill) {
        if matrix != Matrix::IDENTITY || output != self.size {
            let filter = if matrix.is_whole_shift() { Filter::Nearest } else { filter };
            let (input, window) = (self.size, output.rect());
            self.push(Step::Affine(AffineMap { input, matrix, window, filter, fill }));
        }
    }

    pub(super) fn pixel(&mut self, op: Op) {
        match self.steps.last_mut() {
            Some(Step::Pixels(ops)) => ops.push(op),
            _ => self.steps.push(Step::Pixels(vec![op])),
        }
    }

    pub(super) fn is_after_output(&self) -> bool {
        self.erasures.is_some()
    }

    pub(super) fn erase_output(&mut self, erasure: Erasure) {
        self.erasures.get_or_insert_default().push(erasure);
    }

    pub(super) fn mix(&mut self, mix: Mix) {
        self.mixes.push(mix);
    }

    /// Takes a point of the input to its place in the result so far.
    pub fn matrix(&self) -> Matrix {
        let matrices = self.sized_steps().map(|(input, step)| step.matrix(input));
        matrices.fold(Matrix::IDENTITY, |so_far, next| so_far.then(&next))
    }

    /// Where `[xmin, ymin, xmax, ymax]` ends up, unless it is cropped away.
    fn move_box(&self, corners: [f64; 4]) -> Option<[f32; 4]> {
        let moved = self.sized_steps().try_fold(corners, |corners, (input, step)| {
            Some(step.move_box(corners, input)).filter(|[x0, y0, x1, y1]| x0 < x1 && y0 < y1)
        })?;
        Some(moved.map(|at| at as f32)).filter(|[x0, y0, x1, y1]| x0 < x1 && y0 < y1)
    }

    /// Whether any pixel ends up elsewhere.
    pub fn moves(&self) -> bool {
        self.sized_steps().any(|(input, step)| step.moves(input))
    }

    /// Whether it moves pixels in any way but by stretching the whole image.
    pub fn reframes(&self) -> bool {
        self.sized_steps().any(|(input, step)| match step {
            Step::Warp(warp) => warp.region() != input.region() || warp.flip != [false; 2],
            other => other.moves(input),
        })
    }

    /// Where each of the input's boxes is in the result so far, unless it has been dropped. If
    /// nothing moves, they stay as stored, even those that are empty or outside the image.
    pub fn boxes(&self) -> impl Iterator<Item = Option<[f32; 4]>> {
        let moves = self.moves();
        let moved = move |corners: [f64; 4]| {
            if moves { self.move_box(corners) } else { Some(corners.map(|at| at as f32)) }
        };
        self.boxes.iter().map(move |corners| corners.and_then(moved))
    }

    /// Drops the boxes that `keep` refuses, given their corners in the result so far.
    pub fn retain_boxes(&mut self, keep: impl Fn([f32; 4]) -> bool) {
        let pairs = self.boxes.iter().zip(self.boxes());
        self.boxes =
            pairs.map(|(&stored, moved)| stored.filter(|_| moved.is_some_and(&keep))).collect();
    }

    /// Ends the steps that all views share.
    pub(super) fn start_view(&mut self) {
        self.shared_len = self.steps.len();
        self.steps.push(Step::Warp(Warp::identity(self.size)));
    }

    /// Ends the steps. What is planned later acts on the output.
    pub(super) fn end_steps(&mut self) {
        for at in (1..self.steps.len()).filter(|&at| at != self.shared_len && self.grid.is_none()) {
            let (before, after) = self.steps.split_at_mut(at);
            before[at - 1].trim_for(&mut after[0]);
        }
        self.erasures = Some(Vec::new());
    }

    /// Each step with the size of its input.
    pub(super) fn sized_steps(&self) -> impl Iterator<Item = (Size, &Step)> {
        self.steps.iter().scan(self.input, |size, step| {
            Some((std::mem::replace(size, step.output(*size)), step))
        })
    }

    fn push(&mut self, step: Step) {
        self.size = step.output(self.size);
        self.steps.push(step);
    }

    fn last_warp(&mut self) -> &mut Warp {
        self.warp_before(self.steps.len())
    }

    /// The warp just before step `at`, which is added if need be. No later step changes the size.
    fn warp_before(&mut self, mut at: usize) -> &mut Warp {
        if !matches!(self.steps[at - 1], Step::Warp(_)) {
            self.steps.insert(at, Step::Warp(Warp::identity(self.size)));
            at += 1;
        }
        let Step::Warp(warp) = &mut self.steps[at - 1] else { unreachable!() };
        warp
    }

    /// The first step that is the view's own, where an image has several views.
    pub(super) fn own_warp(&self) -> &Warp {
        let Step::Warp(warp) = &self.steps[self.shared_len] else { unreachable!() };
        warp
    }
}
