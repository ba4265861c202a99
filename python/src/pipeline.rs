//! The pipeline, with Python's iterators as its source and Python's functions as its sink.

use std::path::PathBuf;

use oncewrite::{Delivery, Input, NextRow, Pipeline, Row, Status};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyMapping, PySet, PyString, PyTuple};

use crate::arrow;
use crate::call::{detached, raise, with_callbacks};
use crate::convert::{bytes_of, extract, options, plain, wrong_type};
use crate::fields::{Converted, value_of};

type Any<'py> = Bound<'py, PyAny>;

/// Runs over the files whose options `files` has, or else over `rows` and their columns, or else over `frame`.
#[pyfunction]
pub(crate) fn run_pipeline<'py>(
    json: &str,
    files: Option<&str>,
    frame: &Any<'py>,
    rows: Option<(Py<PyIterator>, Option<Vec<String>>)>,
    function: Option<Py<PyAny>>,
) -> PyResult<Any<'py>> {
    let (options, files) = (options(json)?, files.map(options).transpose()?);
    let frames = (files.is_none() && rows.is_none()).then(|| arrow::frames(frame)).transpose()?;
    let mut feed = rows.map(|(rows, given_names)| Feed { rows, given_names, names: Names::Unset });
    let report = with_callbacks(frame.py(), |callbacks, interrupt| {
        let next_row =
            |row: &mut NextRow| feed.as_mut().map_or(Ok(false), |feed| callbacks.call(|py| feed.next(py, row)));
        let input =
            files.map(Input::Files).or(frames.map(Input::Frames)).unwrap_or_else(|| Input::Rows(Box::new(next_row)));
        let Some(function) = &function else { return Pipeline::new(options).run(input, interrupt) };
        let write = |batch: &Delivery<'_>| {
            callbacks.call(|py| function.call1(py, (dicts(py, batch)?, &batch.id, &batch.offsets)).map(drop))
        };
        Pipeline::new(options).into_function(&write).run(input, interrupt)
    })?;
    plain(frame.py(), &report)
}

struct Feed {
    rows: Py<PyIterator>,
    given_names: Option<Vec<String>>,
    names: Names,
}

/// The names that the core has for the columns.
enum Names {
    Unset,
    Given,
    Own(Py<PyAny>),
}

impl Feed {
    fn next(&mut self, py: Python<'_>, row: &mut NextRow) -> PyResult<bool> {
        let Some(item) = self.rows.bind(py).clone().next().transpose()? else { return Ok(false) };
        let (own_names, values) = if let Ok(mapping) = item.cast::<PyMapping>() {
            (Some(mapping.keys()?.into_any()), mapping.values()?.into_any())
        } else if self.given_names.is_none() && item.is_instance_of::<PyTuple>() {
            (item.getattr_opt("_fields")?, item)
        } else {
            (None, item)
        };
        match (own_names, &self.names, &self.given_names) {
            (Some(own), Names::Own(former), _) if own.eq(former)? => {}
            (Some(own), ..) => {
                let names = own.try_iter()?.map(|name| extract::<String>(&name?, "each key of a row", "a str"));
                row.set_columns(names.collect::<PyResult<Vec<_>>>()?.into_iter()).map_err(raise)?;
                self.names = Names::Own(own.unbind());
            }
            (None, Names::Given, _) => {}
            (None, _, Some(given)) => {
                row.set_columns(given.iter()).map_err(raise)?;
                self.names = Names::Given;
            }
            (None, _, None) => return Err(wrong_type("without `columns`, a row", "a dict or a named tuple", &values)),
        }
        let each = values
            .try_iter()
            .ok()
            .filter(|_| matches!(bytes_of(&values), Ok(None)) && !values.is_instance_of::<PySet>());
        let mut each = each.ok_or_else(|| wrong_type("a row", "a dict or a sequence of values", &values))?;
        each.try_for_each(|value| row.push(Converted::of(&value?)?.field()).map_err(raise)).map(|()| true)
    }
}

fn dicts<'py>(py: Python<'py>, batch: &Delivery<'_>) -> PyResult<Bound<'py, PyList>> {
    let (list, mut named): (_, Option<(Row<'_>, Vec<_>)>) = (PyList::empty(py), None);
    for row in batch.rows() {
        named.take_if(|(former, _)| !former.shares_columns(row));
        let (_, names) =
            named.get_or_insert_with(|| (row, row.fields().map(|(name, ..)| PyString::new(py, name)).collect()));
        let dict = PyDict::new(py);
        for (name, (_, kind, text)) in names.iter().zip(row.fields()) {
            dict.set_item(name, text.map(|text| value_of(py, kind, text)).transpose()?)?;
        }
        list.append(dict)?;
    }
    Ok(list)
}

#[pyfunction]
pub(crate) fn status<'py>(out: &Any<'py>) -> PyResult<Any<'py>> {
    let path: PathBuf = extract(out, "the folder", "a path")?;
    plain(out.py(), &detached(out.py(), || Status::of(&path))?)
}
