//! An open file. Python's handles hold only this and a path, so closing it frees everything.

use std::path::PathBuf;

use parcgns::bindings::{self, Group};
use parcgns::{Node, Options, Reader, Writer};
use parking_lot::{Mutex, RwLock};
use pyo3::prelude::*;

use crate::call::{OfProcess, Outcome, lock, refused, run, run_to_end};
use crate::ranks::Ranks;

#[pyclass(frozen, module = "parcgns._native")]
pub struct File {
    /// Calls that change the file lock it for writing. A writer has a reader too.
    reader: RwLock<OfProcess<Reader>>,
    writer: Mutex<OfProcess<Writer>>,
    group: Group,
    shown: String,
}

impl File {
    pub fn reading(reader: Reader, group: &Group, shown: String) -> Self {
        let reader = RwLock::new(OfProcess::new(Some(reader)));
        Self { reader, writer: Mutex::new(OfProcess::new(None)), group: group.clone(), shown }
    }

    pub fn writing(writer: Writer, group: &Group, shown: String) -> Self {
        let file = Self::reading(bindings::reader_of(&writer), group, shown);
        Self { writer: Mutex::new(OfProcess::new(Some(writer))), ..file }
    }

    fn closed(&self) -> crate::call::Failure {
        refused(format!("{}: has been closed", self.shown))
    }

    /// For a thread that has released the GIL.
    pub fn with_reader<T>(&self, call: impl FnOnce(&Reader) -> Outcome<T>) -> Outcome<T> {
        let reader = lock(|| self.reader.try_read(), || self.reader.read())?;
        let reader = reader.get().ok_or_else(|| self.closed())?;
        self.group.check_running()?;
        call(reader)
    }

    /// For a thread that has released the GIL.
    pub fn with_writer<T>(&self, call: impl FnOnce(&Writer) -> Outcome<T>) -> Outcome<T> {
        let reader = lock(|| self.reader.try_write(), || self.reader.write())?;
        reader.get().ok_or_else(|| self.closed())?;
        self.group.check_running()?;
        let mut writer = self.writer.lock();
        let fault = match writer.get() {
            Some(_) => "was opened before a fork, so only the parent process can write it",
            None => "is open for reading; parcgns.modify opens a file for writing",
        };
        call(writer.get_mut().ok_or_else(|| refused(format!("{}: {fault}", self.shown)))?)
    }

    /// Runs a call that reads the node at `path`.
    pub fn at<T: Send>(
        &self,
        py: Python<'_>,
        path: &str,
        call: impl FnOnce(Node<'_>) -> Outcome<T> + Send,
    ) -> PyResult<T> {
        run(py, || self.with_reader(|file| call(file.node(path)?)))
    }

    /// Runs a call that changes the node at `path`.
    pub fn change<T: Send>(
        &self,
        py: Python<'_>,
        path: &str,
        call: impl FnOnce(Node<'_>) -> Outcome<T> + Send,
    ) -> PyResult<T> {
        run(py, || self.with_writer(|file| call(file.root().child(path)?)))
    }

    /// Takes what the file holds, so that every later call finds it closed.
    pub fn take(&self) -> Outcome<(Option<Reader>, Option<Writer>)> {
        let mut reader = lock(|| self.reader.try_write(), || self.reader.write())?;
        Ok((reader.take(), self.writer.lock().take()))
    }
}

#[pymethods]
impl File {
    #[new]
    fn new(
        py: Python<'_>,
        ranks: &Ranks,
        path: PathBuf,
        mode: &str,
        options: &str,
    ) -> PyResult<Self> {
        let group = &ranks.group;
        run(py, || {
            let options: Options = options.parse()?;
            let shown = path.display().to_string();
            let writer = match mode {
                "create" => Writer::create_with(group.ranks(), &path, &options)?,
                "create empty" => bindings::create_empty(group.ranks(), &path, &options)?,
                "modify" => Writer::modify_with(group.ranks(), &path, &options)?,
                _ => {
                    let reader = Reader::open_with(group.ranks(), &path, &options)?;
                    return Ok(Self::reading(reader, group, shown));
                }
            };
            Ok(Self::writing(writer, group, shown))
        })
    }

    #[getter]
    fn is_open(&self) -> bool {
        // A file that is locked is in use.
        self.reader.try_read().is_none_or(|reader| reader.get().is_some())
    }

    fn version(&self, py: Python<'_>) -> PyResult<f64> {
        run(py, || self.with_reader(|file| Ok(file.version())))
    }

    /// Closes a reader, or commits a writer.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        run_to_end(py, || {
            let (reader, writer) = self.take()?;
            match (reader, writer, self.group.check_running()) {
                (_, Some(writer), Ok(())) => Ok(writer.commit().map(drop)?),
                (_, Some(writer), Err(error)) => {
                    writer.abandon();
                    Err(error.into())
                }
                (Some(reader), None, Ok(())) => Ok(reader.close()?),
                _ => Ok(()),
            }
        })
    }

    fn discard(&self, py: Python<'_>) -> PyResult<()> {
        run_to_end(py, || {
            if let (_, Some(writer)) = self.take()? {
                writer.abandon();
            }
            Ok(())
        })
    }

    fn publish(&self, py: Python<'_>) -> PyResult<()> {
        run_to_end(py, || self.with_writer(|file| Ok(file.publish()?)))
    }
}
