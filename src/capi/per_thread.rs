//! State that libcgns keeps once for a process, but that threads must not take from each other.

use std::cell::RefCell;
use std::thread::LocalKey;

use parking_lot::Mutex;

/// A thread gets the value that it set last. If it has set none, it gets the last that any has set.
pub(super) struct PerThread<T: 'static> {
    pub own: &'static LocalKey<RefCell<Option<T>>>,
    pub latest: Mutex<Option<T>>,
}

/// Defines a static [`PerThread`].
macro_rules! per_thread {
    ($(#[$doc:meta])* $visibility:vis static $name:ident: $value:ty;) => {
        $(#[$doc])*
        $visibility static $name: $crate::capi::per_thread::PerThread<$value> = {
            thread_local! {
                static OWN: std::cell::RefCell<Option<$value>> = const { std::cell::RefCell::new(None) };
            }
            $crate::capi::per_thread::PerThread { own: &OWN, latest: parking_lot::Mutex::new(None) }
        };
    };
}
pub(super) use per_thread;

impl<T: Clone> PerThread<T> {
    pub fn get(&self) -> Option<T> {
        self.of_this_thread().or_else(|| self.latest.lock().clone())
    }

    pub fn of_this_thread(&self) -> Option<T> {
        // An exit handler may call the library after the thread's own values are gone.
        self.own.try_with(|own| own.borrow().clone()).ok().flatten()
    }

    /// Runs `body`, during which this thread gets `current`, whatever other threads set.
    pub fn hold_still<R>(&self, current: T, body: impl FnOnce() -> R) -> R {
        let own = self.of_this_thread();
        let _ = self.own.try_with(|slot| slot.replace(Some(current)));
        let result = body();
        let _ = self.own.try_with(|slot| slot.replace(own));
        result
    }

    pub fn set(&self, value: T) {
        let _ = self.own.try_with(|own| own.replace(Some(value.clone())));
        *self.latest.lock() = Some(value);
    }
}
