//! Draws polygons and lines in parallel projection, with the nearest in front.

use std::convert::Infallible;

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::{DrawTarget, OriginDimensions, Pixel, RgbColor, Size};

use super::scene::Scene;
use crate::mesh::faces::{Point, area_vector, cross, dot, length, minus, unit};

pub(super) type Colour = [u8; 3];

const WHITE: Colour = [255; 3];
/// The samples along each side of a pixel, which smooth the edges.
const SAMPLES: usize = 2;
/// The edges of a face fade in as it grows through this many pixels across.
const OUTLINED: std::ops::Range<f64> = 2.5..10.0;
const MARGIN: f64 = 0.05;

#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub point: Point,
    /// Where its value lies on the scale of colours, from 0 to 1. It is NaN if there is none.
    pub level: f64,
}

pub(super) struct Canvas {
    size: [usize; 2],
    colours: Vec<Colour>,
    /// How near to the eye each sample is.
    heights: Vec<f32>,
    /// To the right, down, and toward the eye.
    axes: [Point; 3],
    /// The point that is drawn at `middle`, and the samples for a unit of length.
    center: Point,
    middle: [f64; 2],
    scale: f64,
}

pub(super) fn colour_at(level: f64) -> Colour {
    colorous::VIRIDIS.eval_continuous(level).into_array()
}

fn darkened(colour: Colour, light: f64) -> Colour {
    colour.map(|part| (f64::from(part) * light) as u8)
}

impl Canvas {
    /// The scene fills the picture from its left edge up to `usable_width`.
    pub fn new(size: [usize; 2], usable_width: usize, scene: &Scene, eye: Option<Point>) -> Self {
        let extent = minus(scene.bounds[1], scene.bounds[0]);
        let flat_axis = (0..3).rev().find(|&axis| extent[axis] <= 1e-6 * length(extent));
        let straight = |axis: usize| [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]][axis];
        let toward_eye = unit(eye.or(flat_axis.map(straight)).unwrap_or([-0.55, -0.7, 0.45]));
        let up = if toward_eye[2].abs() > 0.999 { [0.0, 1.0, 0.0] } else { [0.0, 0.0, 1.0] };
        let right = unit(cross(up, toward_eye));
        let axes = [right, cross(right, toward_eye), toward_eye];

        let mut low = [f64::INFINITY; 3];
        let mut high = [f64::NEG_INFINITY; 3];
        for seen in scene
            .points()
            .map(|point| axes.map(|axis| dot(axis, point)))
            .filter(|seen| length(*seen).is_finite())
        {
            low = [0, 1, 2].map(|axis| low[axis].min(seen[axis]));
            high = [0, 1, 2].map(|axis| high[axis].max(seen[axis]));
        }
        let room = [usable_width, size[1]].map(|pixels| (pixels * SAMPLES) as f64);
        let scale = (0..2)
            .map(|axis| (1.0 - 2.0 * MARGIN) * room[axis] / (high[axis] - low[axis]))
            .fold(f64::MAX, f64::min);
        let size = size.map(|pixels| pixels * SAMPLES);
        Self {
            size,
            colours: vec![WHITE; size[0] * size[1]],
            heights: vec![f32::NEG_INFINITY; size[0] * size[1]],
            axes,
            center: [0, 1, 2].map(|axis| low[axis].midpoint(high[axis])),
            middle: room.map(|samples| samples / 2.0),
            scale,
        }
    }

    /// A point's column, row and height, all in samples.
    fn project(&self, point: Point) -> Point {
        let [x, y, height] =
            [0, 1, 2].map(|axis| (dot(self.axes[axis], point) - self.center[axis]) * self.scale);
        [x + self.middle[0], y + self.middle[1], height]
    }

    fn plot(&mut self, [x, y, height]: Point, colour: impl FnOnce() -> Colour) {
        if !((0.0..self.size[0] as f64).contains(&x) && (0.0..self.size[1] as f64).contains(&y)) {
            return;
        }
        let sample = y as usize * self.size[0] + x as usize;
        if height as f32 > self.heights[sample] {
            self.heights[sample] = height as f32;
            self.colours[sample] = colour();
        }
    }

    /// Draws a polygon, a line or a point. It has the given colour where its corners have no level.
    pub fn draw(&mut self, corners: &[Corner], colour: Colour) {
        let seen: smallvec::SmallVec<[Point; 8]> =
            corners.iter().map(|corner| self.project(corner.point)).collect();
        if seen.iter().any(|point| !length(*point).is_finite()) {
            return;
        }
        if corners.len() < 3 {
            return self.line([seen[0], seen[seen.len() - 1]], 1.5 * SAMPLES as f64, colour);
        }
        let normal = area_vector(&seen);
        let light = 0.5 + 0.5 * (dot(unit(normal), unit([-0.3, -0.45, 1.0])).abs()).max(0.0);
        let shaded = |level: f64| {
            darkened(if level.is_nan() { colour } else { colour_at(level) }, light.min(1.0))
        };
        // A face that is smaller than a sample would otherwise leave a hole.
        self.plot(seen[0], || shaded(corners[0].level));
        for next in 1..corners.len() - 1 {
            let triangle = [0, next, next + 1];
            self.triangle(
                triangle.map(|corner| seen[corner]),
                triangle.map(|corner| corners[corner].level),
                shaded,
            );
        }
        let across = (length(normal) / 2.0).sqrt() / SAMPLES as f64;
        let strength = ((across - OUTLINED.start) / (OUTLINED.end - OUTLINED.start)).min(1.0);
        if strength > 0.0 {
            for corner in 0..seen.len() {
                let colour = darkened(shaded(corners[corner].level), 1.0 - 0.4 * strength);
                self.line([seen[corner], seen[(corner + 1) % seen.len()]], 0.0, colour);
            }
        }
    }

    fn triangle(
        &mut self,
        [a, b, c]: [Point; 3],
        levels: [f64; 3],
        colour: impl Fn(f64) -> Colour,
    ) {
        let twice_area = |p: Point, q: Point, x: f64, y: f64| {
            (q[0] - p[0]) * (y - p[1]) - (q[1] - p[1]) * (x - p[0])
        };
        let whole = twice_area(a, b, c[0], c[1]);
        let first_after = |at: f64| (at - 0.5).ceil().max(0.0) as usize;
        for row in first_after(a[1].min(b[1]).min(c[1]))
            ..first_after(a[1].max(b[1]).max(c[1])).min(self.size[1])
        {
            let y = row as f64 + 0.5;
            // Where the row crosses the edges, so that a sliver costs no more than its samples.
            let crossings =
                [[a, b], [b, c], [c, a]].into_iter().filter(|[p, q]| (p[1] <= y) != (q[1] <= y));
            let crossings =
                crossings.map(|[p, q]| p[0] + (y - p[1]) / (q[1] - p[1]) * (q[0] - p[0]));
            let [left, right] = crossings
                .fold([f64::MAX, f64::MIN], |[left, right], x| [left.min(x), right.max(x)]);
            for column in first_after(left)..first_after(right).min(self.size[0]) {
                let x = column as f64 + 0.5;
                let weights =
                    [twice_area(b, c, x, y), twice_area(c, a, x, y), twice_area(a, b, x, y)]
                        .map(|part| part / whole);
                self.plot([x, y, dot(weights, [a[2], b[2], c[2]])], || {
                    colour(dot(weights, levels))
                });
            }
        }
    }

    /// A line lies a little in front of the face that it bounds.
    fn line(&mut self, [from, to]: [Point; 2], radius: f64, colour: Colour) {
        let way = minus(to, from);
        let steps = way[0]
            .abs()
            .max(way[1].abs())
            .ceil()
            .clamp(1.0, 2.0 * self.size[0].max(self.size[1]) as f64);
        for step in 0..=steps as usize {
            let [x, y, height] = [0, 1, 2].map(|axis| from[axis] + way[axis] * step as f64 / steps);
            self.disc([x, y, height + 1.5 + radius], radius, colour);
        }
    }

    fn disc(&mut self, [x, y, height]: Point, radius: f64, colour: Colour) {
        let reach = radius as i32;
        for (right, down) in (-reach..=reach)
            .flat_map(|right| (-reach..=reach).map(move |down| (f64::from(right), f64::from(down))))
        {
            if right.hypot(down) <= radius {
                self.plot([x + right, y + down, height], || colour);
            }
        }
    }

    /// Marks a point, in front of everything.
    pub fn mark(&mut self, point: Point, colour: Colour) {
        let [x, y, _] = self.project(point);
        for (radius, height, colour) in
            [(7.0, 1e30, [0; 3]), (6.0, 2e30, WHITE), (4.5, 3e30, colour)]
        {
            self.disc([x, y, height], radius * SAMPLES as f64, colour);
        }
    }

    pub fn into_picture(self) -> Picture {
        let [width, height] = self.size.map(|samples| samples / SAMPLES);
        let pixel = |position: usize| {
            let first = SAMPLES * (position / width * self.size[0] + position % width);
            let samples = (0..SAMPLES * SAMPLES).map(|sample| {
                self.colours[first + sample / SAMPLES * self.size[0] + sample % SAMPLES]
            });
            [0, 1, 2].map(|part| {
                (samples.clone().map(|colour| usize::from(colour[part])).sum::<usize>()
                    / SAMPLES.pow(2)) as u8
            })
        };
        Picture { width, height, pixels: (0..width * height).map(pixel).collect(), axes: self.axes }
    }
}

pub(super) struct Picture {
    pub width: usize,
    pub height: usize,
    pixels: Vec<Colour>,
    /// To the right, down, and toward the eye.
    pub axes: [Point; 3],
}

impl Picture {
    pub fn to_png(&self) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(self.pixels.as_flattened())?;
        Ok(bytes)
    }
}

impl OriginDimensions for Picture {
    fn size(&self) -> Size {
        Size::new(self.width as u32, self.height as u32)
    }
}

impl DrawTarget for Picture {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(at, colour) in pixels {
            if (0..self.width as i32).contains(&at.x) && (0..self.height as i32).contains(&at.y) {
                self.pixels[at.y as usize * self.width + at.x as usize] =
                    [colour.r(), colour.g(), colour.b()];
            }
        }
        Ok(())
    }
}
