//! Says what the colours and the marks of a picture mean.

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::FONT_9X15 as FONT;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line, PrimitiveStyle, Rectangle};
use embedded_graphics::text::{Baseline, Text};

use super::Arguments;
use super::canvas::{Canvas, Colour, Picture, colour_at};
use super::scene::Scene;
use crate::check::FaultPosition;
use crate::error::printable;
use crate::mesh::faces;

/// In pixels.
const ROW: i32 = 22;
const SWATCH: i32 = 16;
const PADDING: i32 = 12;
/// The rows of a field's scale, and the colours between two of its numbers.
const SCALE_ROWS: i32 = 9;
const LONGEST_TEXT: usize = 40;

enum Key {
    None,
    Square(Colour),
    Mark(Colour),
    /// The part of the scale that lies at this row of it.
    Scale(i32),
}

pub(super) struct Legend {
    rows: Vec<(Key, String)>,
    marks: Vec<(faces::Point, Colour)>,
}

/// The colour of a group of the scene. The first is grey.
pub(super) fn colour_of(group: usize) -> Colour {
    let palette =
        || colorous::CATEGORY10.into_iter().chain(colorous::SET3).map(|colour| colour.into_array());
    let is_vivid = |colour: &Colour| colour[0] != colour[1] || colour[1] != colour[2];
    group
        .checked_sub(1)
        .and_then(|position| palette().filter(is_vivid).cycle().nth(position % 20))
        .unwrap_or([205; 3])
}

fn rgb([red, green, blue]: Colour) -> Rgb888 {
    Rgb888::new(red, green, blue)
}

impl Legend {
    pub fn new(scene: &Scene, faults: &[FaultPosition], arguments: &Arguments) -> Self {
        let mut rows = vec![(
            Key::None,
            arguments.file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        )];
        let mut rules: Vec<&str> = faults.iter().map(|fault| fault.rule.as_str()).collect();
        rules.sort_unstable();
        rules.dedup();
        let colour_of_rule = |rule: &str| {
            colorous::SET1[rules.binary_search(&rule).unwrap_or(0) % colorous::SET1.len()]
                .into_array()
        };
        rows.extend(rules.iter().map(|&rule| (Key::Mark(colour_of_rule(rule)), rule.to_owned())));
        if arguments.faults && rules.is_empty() {
            rows.push((Key::None, "no fault has a place".to_owned()));
        }
        if let (Some([low, high]), Some(field)) = (scene.range, &arguments.field) {
            rows.push((
                Key::None,
                scene.step.map_or(field.clone(), |step| format!("{field}, step {}", step + 1)),
            ));
            let value = |row: i32| high - (high - low) * f64::from(row) / f64::from(SCALE_ROWS - 1);
            rows.extend((0..SCALE_ROWS).map(|row| {
                (
                    Key::Scale(row),
                    if row % 2 == 0 { format!("{:.4e}", value(row)) } else { String::new() },
                )
            }));
        } else {
            let drawn = scene.groups.iter().enumerate().filter(|(_, (_, shapes))| *shapes > 0);
            rows.extend(
                drawn.map(|(group, (name, _))| (Key::Square(colour_of(group)), name.clone())),
            );
        }
        rows.extend(scene.hidden.iter().map(|name| (Key::None, format!("not drawn: {name}"))));

        let most_rows = (arguments.size[1] as i32 / ROW - 1).max(2) as usize;
        if rows.len() > most_rows {
            let more = rows.split_off(most_rows - 1).len();
            rows.push((Key::None, format!("and {more} more")));
        }
        rows.iter_mut()
            .for_each(|(_, text)| *text = printable(text).chars().take(LONGEST_TEXT).collect());
        Self {
            rows,
            marks: faults
                .iter()
                .map(|fault| (fault.position, colour_of_rule(&fault.rule)))
                .collect(),
        }
    }

    /// In pixels.
    pub fn width(&self) -> usize {
        let longest = self.rows.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0);
        longest * FONT.character_size.width as usize + (SWATCH + 3 * PADDING) as usize
    }

    pub fn mark_faults(&self, canvas: &mut Canvas) {
        self.marks.iter().for_each(|&(point, colour)| canvas.mark(point, colour));
    }

    pub fn draw(&self, picture: &mut Picture) {
        let left = (picture.width - self.width().min(picture.width / 2)) as i32 + PADDING;
        let ink = MonoTextStyle::new(&FONT, Rgb888::BLACK);
        let fill = |colour: Colour| PrimitiveStyle::with_fill(rgb(colour));
        for ((key, text), row) in self.rows.iter().zip(0..) {
            let corner = Point::new(left, PADDING + row * ROW);
            let Ok(()) = match *key {
                Key::None => Ok(()),
                Key::Square(colour) => Rectangle::new(corner, Size::new_equal(SWATCH as u32))
                    .into_styled(fill(colour))
                    .draw(picture),
                Key::Mark(colour) => Circle::new(corner + Point::new_equal(2), SWATCH as u32 - 4)
                    .into_styled(fill(colour))
                    .draw(picture),
                Key::Scale(part) => (0..ROW).try_for_each(|line| {
                    let level = 1.0
                        - f64::from(part * ROW + line - SWATCH / 2)
                            / f64::from((SCALE_ROWS - 1) * ROW);
                    Rectangle::new(corner + Point::new(0, line), Size::new(SWATCH as u32, 1))
                        .into_styled(fill(colour_at(level)))
                        .draw(picture)
                }),
            };
            let indent = if matches!(key, Key::None) { 0 } else { SWATCH + PADDING / 2 };
            let Ok(_) =
                Text::with_baseline(text, corner + Point::new(indent, 1), ink, Baseline::Top)
                    .draw(picture);
        }

        let origin = Point::new(45, picture.height as i32 - 45);
        let [right, down, _] = picture.axes;
        for (axis, name) in ["x", "y", "z"]
            .into_iter()
            .enumerate()
            .filter(|&(axis, _)| right[axis].hypot(down[axis]) > 0.1)
        {
            let at = |distance: f64| {
                origin + Point::new((distance * right[axis]) as i32, (distance * down[axis]) as i32)
            };
            let Ok(()) = Line::new(origin, at(26.0))
                .into_styled(PrimitiveStyle::with_stroke(Rgb888::BLACK, 1))
                .draw(picture);
            let Ok(_) =
                Text::with_baseline(name, at(35.0) - Point::new(4, 0), ink, Baseline::Middle)
                    .draw(picture);
        }
    }
}
