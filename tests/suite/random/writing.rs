//! Fills one array in random steps, and reads it between them.
//!
//! The steps keep to what the library promises about who sees whose writes, and when.

use parcgns::mpi::traits::CommunicatorCollectives;
use parcgns::{Array, Compression, Location, Options, Writable, Writer};

use super::model::Field;
use super::region::Region;
use super::{OrFail, Trial};

pub struct Filling<'a> {
    field: &'a mut Field,
    together: Writable<Array<'a>>,
    alone: Writable<Array<'a>>,
    compressed: bool,
    in_background: bool,
    /// Whether other ranks' threads may still be writing it.
    is_in_flight: bool,
    is_full: bool,
    /// Whether there are independent writes that no collective call has shown to the other ranks.
    has_unseen_writes: bool,
    /// Whether its only write was collective, and covered it exactly.
    was_written_at_once: bool,
}

impl<'a> Filling<'a> {
    pub fn declare(out: &'a Writer, field: &'a mut Field, options: &Options) -> Self {
        let base = out.base("Base", 3, 3).or_fail();
        let zone = base.structured_zone(&field.zone, &field.shape).or_fail();
        let flow = zone.solution("Flow", Location::Vertex).or_fail();
        let declared = match field.single_precision {
            true => flow.declare::<f32>("Density"),
            false => flow.declare::<f64>("Density"),
        };
        Self::new(out, declared.or_fail(), field, options)
    }

    pub fn of_old(out: &'a Writer, field: &'a mut Field, options: &Options) -> Self {
        let array = out.edit(super::reading::array_of(out, field)).or_fail();
        Self { is_full: true, ..Self::new(out, array, field, options) }
    }

    fn new(
        out: &'a Writer,
        together: Writable<Array<'a>>,
        field: &'a mut Field,
        options: &Options,
    ) -> Self {
        Self {
            field,
            alone: out.edit(Array::independent(&together)).or_fail(),
            together,
            compressed: options.compression == Compression::Deflate,
            in_background: options.background,
            is_in_flight: false,
            is_full: false,
            has_unseen_writes: false,
            was_written_at_once: false,
        }
    }

    pub fn step(&mut self, trial: &mut Trial<'_>) {
        if !self.is_full {
            return self.fill(trial);
        }
        let region = Region::any(self.field.shape, &mut trial.dice);
        match trial.dice.index(4) {
            0 => self.write_together(trial, &region),
            1 => self.write_alone(trial, &region),
            2 => self.read_together(trial, &region),
            _ => self.read_alone(trial, &region),
        }
    }

    fn fill(&mut self, trial: &mut Trial<'_>) {
        let whole = Region::whole(self.field.shape, &mut trial.dice);
        let count = if trial.dice.one_in(3) { 2 } else { 1 };
        for part in whole.cut(count, false, &mut trial.dice) {
            if trial.dice.one_in(3) {
                self.write_alone(trial, &part);
            } else {
                self.write_together(trial, &part);
            }
        }
        self.was_written_at_once &= count == 1;
        self.is_full = true;
    }

    fn write_together(&mut self, trial: &mut Trial<'_>, region: &Region) {
        let overlapping = trial.dice.one_in(5);
        let own = &region.cut(trial.ranks, overlapping, &mut trial.dice)[trial.rank];
        trial.note(format!("{}: write {own:?} together", self.field.zone));
        self.field.assign(region, trial.next_write());
        self.together.write_at(own.share(), &self.field.values_in(own)).or_fail();
        self.has_unseen_writes = false;
        self.is_in_flight = self.in_background;
        self.was_written_at_once = !self.is_full && !overlapping;
    }

    fn write_alone(&mut self, trial: &mut Trial<'_>, region: &Region) {
        if self.is_full {
            self.show_writes(trial);
        }
        let overlapping = trial.dice.one_in(2);
        let count = trial.ranks * (1 + trial.dice.index(3));
        let pieces = region.cut(count, overlapping, &mut trial.dice);
        let own: Vec<&Region> = pieces.iter().skip(trial.rank).step_by(trial.ranks).collect();
        // Where ranks overlap their values must be equal, so only other pieces are written twice.
        let passes = if !overlapping && trial.dice.one_in(2) { 2 } else { 1 };
        for _ in 0..passes {
            trial.note(format!("{}: write {own:?} alone", self.field.zone));
            self.field.assign(region, trial.next_write());
            for piece in &own {
                self.alone.write_at(piece.share(), &self.field.values_in(piece)).or_fail();
            }
        }
        if trial.dice.one_in(2)
            && trial.reads_before_closing
            && !self.compressed
            && !self.is_in_flight
        {
            trial.note(format!("{}: read those back", self.field.zone));
            own.iter().for_each(|piece| self.field.check(&self.alone, piece));
        }
        self.has_unseen_writes = true;
        self.was_written_at_once = false;
    }

    /// Any collective read will do, even one of no values.
    fn show_writes(&mut self, trial: &mut Trial<'_>) {
        if self.has_unseen_writes {
            self.read_together(trial, &Region::nothing());
        }
    }

    fn read_together(&mut self, trial: &mut Trial<'_>, region: &Region) {
        let overlapping = trial.dice.one_in(4);
        let mut own = region.cut(trial.ranks, overlapping, &mut trial.dice).swap_remove(trial.rank);
        if !trial.reads_before_closing {
            own = Region::nothing();
        }
        trial.note(format!("{}: read {own:?} together", self.field.zone));
        self.field.check(&self.together, &own);
        self.is_in_flight = false;
        self.has_unseen_writes = false;
    }

    fn read_alone(&mut self, trial: &mut Trial<'_>, region: &Region) {
        if self.is_in_flight || (self.compressed && !self.was_written_at_once) {
            return self.read_together(trial, region);
        }
        self.show_writes(trial);
        if trial.dice.index(trial.ranks) == trial.rank && trial.reads_before_closing {
            trial.note(format!("{}: read {region:?} alone", self.field.zone));
            self.field.check(&self.alone, region);
        }
        // No other rank may go on to overwrite these values before they have been read.
        trial.world.barrier();
    }
}
