//! The decoder against zune-jpeg, against plain resampling, and against itself.

mod damage;
mod full_size;
mod original;
mod resizing;
mod seeking;
mod writer;

use fastrec_jpeg::{Color, Decoder, Filter, Options, Rect, Region, Seeking, Target};
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[derive(Clone, Copy, Debug)]
struct Request {
    size: (usize, usize),
    region: Option<Region>,
    bounds: Option<Rect>,
    options: Options,
}

impl Request {
    fn new(width: usize, height: usize) -> Self {
        let options =
            Options { filter: Filter::Bilinear, antialias: true, exact: false, color: Color::Rgb };
        Self { size: (width, height), region: None, bounds: None, options }
    }

    fn cropping(self, crop: Rect) -> Self {
        let [x, y, width, height] = [crop.x, crop.y, crop.width, crop.height].map(f64::from);
        Self { region: Some(Region { x, y, width, height }), bounds: Some(crop), ..self }
    }

    fn run(self, decoder: &mut Decoder, bytes: &[u8]) -> Option<Vec<u8>> {
        self.run_seeking(decoder, bytes, Seeking::Off)
    }

    fn run_seeking(
        self,
        decoder: &mut Decoder,
        bytes: &[u8],
        seeking: Seeking<'_>,
    ) -> Option<Vec<u8>> {
        let Self { size: (width, height), region, bounds, options } = self;
        let mut out = vec![0; width * height * options.color.channels()];
        let (width, height) = (width as u32, height as u32);
        let target = Target { region, bounds, width, height, out: &mut out };
        decoder.decode_seeking(bytes, target, &options, seeking).then_some(out)
    }

    /// The pixels, which must not depend on the instruction set.
    fn decode(self, bytes: &[u8]) -> Option<Vec<u8>> {
        let pixels = self.run(&mut Decoder::default(), bytes);
        for mut decoder in Decoder::of_each_kind() {
            assert!(pixels == self.run(&mut decoder, bytes), "the instruction sets differ");
        }
        pixels
    }
}

fn psnr(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    let error: f64 = a.iter().zip(b).map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
    10.0 * (255.0 * 255.0 * a.len() as f64 / error).log10()
}

fn crop_within(original: &original::Original, seed: u64) -> Rect {
    let mut random = original::Random(seed);
    let (x, y) = (random.below(original.width), random.below(original.height));
    let (width, height) =
        (1 + random.below(original.width - x), 1 + random.below(original.height - y));
    Rect { x: x as u32, y: y as u32, width: width as u32, height: height as u32 }
}
