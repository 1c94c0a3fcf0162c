//! What `show` and `diff` need of a value.

use num_complex::Complex;

use crate::values::Value;

pub(super) trait Number: Value {
    /// The value, or the modulus of a complex one.
    fn real(self) -> f64;
    /// An integer's exact value, which a real may not hold; 0 for the others.
    fn exact(self) -> i128;
    fn distance(self, other: Self) -> f64;

    fn text(self) -> String {
        format!("{self:?}")
    }
}

macro_rules! numbers {
    (integers $($integer:ty),+; reals $($real:ty),+) => {
        $(impl Number for $integer {
            fn real(self) -> f64 {
                self as f64
            }

            fn exact(self) -> i128 {
                self.into()
            }

            fn distance(self, other: Self) -> f64 {
                self.abs_diff(other) as f64
            }
        })+
        $(impl Number for $real {
            fn real(self) -> f64 {
                self.into()
            }

            fn exact(self) -> i128 {
                0
            }

            /// Two NaNs are the same, and a NaN is as far from a number as can be.
            fn distance(self, other: Self) -> f64 {
                if self == other || (self.is_nan() && other.is_nan()) {
                    return 0.0;
                }
                let distance = (self.real() - other.real()).abs();
                if distance.is_nan() { f64::INFINITY } else { distance }
            }
        }

        impl Number for Complex<$real> {
            fn real(self) -> f64 {
                self.re.real().hypot(self.im.real())
            }

            fn exact(self) -> i128 {
                0
            }

            fn distance(self, other: Self) -> f64 {
                self.re.distance(other.re).hypot(self.im.distance(other.im))
            }

            fn text(self) -> String {
                format!("{:?}{:+?}i", self.re, self.im)
            }
        })+
    };
}

numbers!(integers u8, i32, i64, u32, u64; reals f32, f64);

/// The numbers of a list such as `1,-0.5,2e-3`, which may also have blanks or semicolons between them.
pub(super) fn reals_in(text: &str) -> Result<Vec<f64>, String> {
    let list = text.trim().trim_matches(['(', ')', '[', ']']);
    let real = |word: &str| {
        word.replace('−', "-")
            .parse()
            .ok()
            .filter(|real: &f64| !real.is_nan())
            .ok_or(format!("{word:?} is not a number"))
    };
    list.split([',', ';', ' ']).filter(|word| !word.is_empty()).map(real).collect()
}
