//! Groups of arrays over the same points.

use super::node::handle;
use super::{Array, Node};
use crate::error::{Result, error};
use crate::sids::{Dimensions, Label, Location, View, fields, grid};

/// Arrays over the same points: a solution, grid or subregion, or discrete, boundary or user data.
///
/// ```no_run
/// # use parcgns::*;
/// # fn example(zone: &Zone<'_>) -> Result<()> {
/// let flow = zone.solution("Flow")?;
/// println!("{:?} at {}", flow.names(), flow.location()?);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    node: Node<'a>,
}

handle!(Fields);

impl<'a> Node<'a> {
    /// The node as a group of arrays, whatever its label. Local.
    pub fn fields(&self) -> Result<Fields<'a>> {
        self.check_followed().and_then(|()| Fields::new(self.clone()))
    }
}

impl<'a> Fields<'a> {
    pub(crate) fn new(node: Node<'a>) -> Result<Self> {
        Ok(Self { node })
    }

    /// Where the values sit. Local.
    pub fn location(&self) -> Result<Location> {
        fields::location(&self.node)
    }

    /// The ghost layers that the arrays include: low, then high, for each index. Local.
    pub fn rind(&self) -> Result<Vec<u64>> {
        fields::rind(&self.node)
    }

    /// The points that the arrays cover, or `None` for the whole zone. Local.
    pub fn points(&self) -> Result<Option<Array<'a>>> {
        Ok(fields::points(&self.node)?.map(Array::of_points))
    }

    /// The names of the arrays, in file order. Broken links are among them.
    pub fn names(&self) -> Vec<String> {
        let children = self.children().unwrap_or_default().into_iter();
        children.filter(is_array).map(|child| child.name()).collect()
    }

    /// Whether the name is among the [`names`](Self::names).
    pub(super) fn has(&self, name: &str) -> bool {
        let entry = self.open_file.tree().child(self.id, name);
        entry.is_some_and(|entry| is_array(&self.child_with_id(entry)))
    }

    /// One array. It must be as large as the zone, location and rind call for. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(flow: &Fields<'_>) -> Result<()> {
    /// let density = flow.field("Density")?.read::<f64>(Share::Even)?.values;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is no such array, and
    /// [`InvalidNode`](crate::ErrorKind::InvalidNode) if it has the wrong number of values.
    pub fn field(&self, name: &str) -> Result<Array<'a>> {
        let array = self.child(name)?.array()?;
        fields::shape(&self.node)?.map_or(Ok(()), |shape| fields::check_size(&*array, &shape))?;
        Ok(array)
    }

    /// Several arrays that move in one call, as the components of one. Local.
    ///
    /// ```no_run
    /// # use parcgns::*;
    /// # fn example(flow: &Fields<'_>) -> Result<()> {
    /// let velocity = flow.select(&["VelocityX", "VelocityY", "VelocityZ"])?;
    /// let uvw = velocity.read::<f64>(Share::Even)?.values; // one row for each cell
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`field`](Self::field), and [`InvalidNode`](crate::ErrorKind::InvalidNode) if the
    /// arrays differ in size.
    pub fn select(&self, names: &[impl AsRef<str>]) -> Result<Array<'a>> {
        let arrays =
            names.iter().map(|name| self.field(name.as_ref())).collect::<Result<Vec<_>>>()?;
        let first = arrays
            .first()
            .ok_or_else(|| self.locate(error!(NotFound, "has no arrays among those asked for")))?;
        if let Some(odd) = arrays.iter().find(|array| array.len() != first.len()) {
            return Err(odd.invalid(format_args!(
                "has {} values, but {} has {}",
                odd.len(),
                first.name(),
                first.len()
            )));
        }
        Ok(Array::of_columns(self, arrays.iter().map(|array| (&**array, 0)), first.shape()))
    }

    /// For a grid, its coordinates: x, y and z, or those of another system in the standard's order. Local.
    pub fn coordinates(&self) -> Result<Array<'a>> {
        self.select(&grid::coordinate_names(
            &self.names(),
            Dimensions::around(&self.node)?.physical,
        ))
    }
}

/// A broken link counts, since it may stand for an array.
fn is_array(child: &Node<'_>) -> bool {
    child.is(Label::DataArray) || child.check_followed().is_err()
}
