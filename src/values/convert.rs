//! Conversion between stored types. HDF5's own would silently turn collective I/O off.

use std::fmt::Display;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::DataType::{self, I4, I8, R4, R8, U4, U8, X4, X8};
use crate::error::{Result, ensure, error};

/// Values that one thread converts at a time.
const BATCH: usize = 1 << 16;

pub(crate) fn check_convertible(from: DataType, to: DataType) -> Result<()> {
    let numeric = (from.is_integer() && (to.is_integer() || to.is_real()))
        || (from.is_real() && to.is_real())
        || (from.is_complex() && to.is_complex());
    ensure!(
        numeric || from.same_bytes(to),
        Conversion,
        "cannot convert values from {from} to {to}"
    );
    Ok(())
}

/// Like [`check_convertible`], but reals may be cut to integers, as a program in C may ask.
pub(crate) fn check_castable(from: DataType, to: DataType) -> Result<()> {
    if from.is_real() && to.is_integer() { Ok(()) } else { check_convertible(from, to) }
}

/// Reverses the byte order of each number.
pub(crate) fn swap_bytes(bytes: &mut [u8], data_type: DataType) {
    match data_type {
        I4 | U4 | R4 | X4 => reverse_words::<4>(bytes),
        I8 | U8 | R8 | X8 => reverse_words::<8>(bytes),
        DataType::C1 | DataType::B1 => {}
    }
}

fn reverse_words<const SIZE: usize>(bytes: &mut [u8]) {
    let (words, _) = bytes.as_chunks_mut::<SIZE>();
    words.iter_mut().for_each(|word| word.reverse());
}

/// Converts `input` into `output`. Both are aligned for their types and hold as many values.
pub(super) fn convert(from: DataType, input: &[u8], to: DataType, output: &mut [u8]) -> Result<()> {
    if input.len() <= BATCH * from.size() || rayon::current_num_threads() == 1 {
        return convert_batch(from, input, to, output);
    }
    let batches =
        input.par_chunks(BATCH * from.size()).zip(output.par_chunks_mut(BATCH * to.size()));
    let outcomes = batches.map(|(input, output)| convert_batch(from, input, to, output));
    outcomes.find_first(Result::is_err).unwrap_or(Ok(()))
}

/// Converts up to 256 bytes, which need not be aligned.
pub(crate) fn convert_few<T: super::Value>(
    from: DataType,
    input: &[u8],
    output: &mut [T],
) -> Result<()> {
    if from.same_bytes(T::TYPE) {
        cast_slice_mut(output).copy_from_slice(input);
        return Ok(());
    }
    let mut words = [0u64; 32];
    let aligned = &mut cast_slice_mut(&mut words)[..input.len()];
    aligned.copy_from_slice(input);
    convert_batch(from, aligned, T::TYPE, cast_slice_mut(output))
}

fn convert_batch(from: DataType, input: &[u8], to: DataType, output: &mut [u8]) -> Result<()> {
    macro_rules! from_integer {
        ($source:ty) => {
            match to {
                I4 => narrow::<$source, i32>(input, to, output),
                I8 => narrow::<$source, i64>(input, to, output),
                U4 => narrow::<$source, u32>(input, to, output),
                U8 => narrow::<$source, u64>(input, to, output),
                R4 => map(input, output, |value: $source| value as f32),
                _ => map(input, output, |value: $source| value as f64),
            }
        };
    }
    macro_rules! from_real {
        ($source:ty) => {
            match to {
                I4 => truncate::<$source, i32>(input, to, output),
                I8 => truncate::<$source, i64>(input, to, output),
                U4 => truncate::<$source, u32>(input, to, output),
                _ => truncate::<$source, u64>(input, to, output),
            }
        };
    }
    check_castable(from, to)?;
    match (from, to) {
        _ if input.is_empty() => Ok(()),
        (I4, _) => from_integer!(i32),
        (I8, _) => from_integer!(i64),
        (U4, _) => from_integer!(u32),
        (U8, _) => from_integer!(u64),
        (R4, I4 | I8 | U4 | U8) => from_real!(f32),
        (R8, I4 | I8 | U4 | U8) => from_real!(f64),
        (R4, R8) | (X4, X8) => map(input, output, |value: f32| f64::from(value)),
        (R8, R4) | (X8, X4) => map(input, output, |value: f64| value as f32),
        _ => map(input, output, |byte: u8| byte),
    }
}

fn map<A: Pod, B: Pod>(
    input: &[u8],
    output: &mut [u8],
    mut each: impl FnMut(A) -> B,
) -> Result<()> {
    for (slot, &value) in cast_slice_mut::<u8, B>(output).iter_mut().zip(cast_slice(input)) {
        *slot = each(value);
    }
    Ok(())
}

fn narrow<A: Pod + Display, B: Pod + TryFrom<A>>(
    input: &[u8],
    to: DataType,
    output: &mut [u8],
) -> Result<()> {
    // The loop has no early exit, so that it vectorises; the culprit is sought afterwards.
    let mut all_fit = true;
    map(input, output, |value: A| {
        let narrowed = B::try_from(value);
        all_fit &= narrowed.is_ok();
        narrowed.unwrap_or(B::zeroed())
    })?;
    if all_fit {
        return Ok(());
    }
    match cast_slice::<u8, A>(input).iter().find(|value| B::try_from(**value).is_err()) {
        Some(value) => Err(error!(Conversion, "has the value {value}, which does not fit {to}")),
        None => Ok(()),
    }
}

/// Drops the fractions.
fn truncate<A: Pod + Display + Into<f64>, B: Pod + TryFrom<i128>>(
    input: &[u8],
    to: DataType,
    output: &mut [u8],
) -> Result<()> {
    for (slot, &value) in cast_slice_mut::<u8, B>(output).iter_mut().zip(cast_slice::<u8, A>(input))
    {
        let real: f64 = value.into();
        let whole = B::try_from(real as i128).ok().filter(|_| !real.is_nan());
        *slot = whole
            .ok_or_else(|| error!(Conversion, "has the value {value}, which does not fit {to}"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_names_the_first_value_that_does_not_fit() {
        let mut wide = vec![-7i64; 3 * BATCH];
        let mut narrow = vec![0i32; wide.len()];
        convert(I8, cast_slice(&wide), I4, cast_slice_mut(&mut narrow)).unwrap();
        assert!(narrow.iter().all(|&value| value == -7));
        wide[BATCH + 1] = 1 << 31;
        wide[2 * BATCH] = 1 << 40;
        let error = convert(I8, cast_slice(&wide), I4, cast_slice_mut(&mut narrow)).unwrap_err();
        assert_eq!(error.to_string(), "has the value 2147483648, which does not fit I4");
    }

    #[test]
    fn reals_do_not_become_integers() {
        assert!(check_convertible(R8, I8).is_err());
        assert!(check_convertible(X8, R8).is_err());
        assert!(check_convertible(I4, R8).is_ok());
    }
}
