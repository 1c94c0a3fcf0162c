//! `BCProperty_t`: the wall function and the area of a boundary condition.

use super::words::{NAME_WIDTH, check_width};
use super::{Label, View, Word, words};
use crate::error::Result;
use crate::tree::{Content, Draft};

words! {
    /// `WallFunctionType_t`.
    WallFunction "" { Generic, Null, UserDefined }
}
words! {
    /// `AreaType_t`.
    AreaKind "" { Bleed = "BleedArea", Capture = "CaptureArea", Null, UserDefined }
}

impl WallFunction {
    pub(crate) fn of(condition: &impl View) -> Result<Self> {
        let function = condition.needed(Label::BCProperty)?.needed(Label::WallFunction)?;
        function.require(Label::WallFunctionType.usual_name())?.word()
    }

    /// The node that goes into the condition's `BCProperty_t`.
    pub(crate) fn draft(self) -> Draft {
        Label::WallFunction.group().with([Label::WallFunctionType.draft(self.content())])
    }
}

/// `Area_t`.
pub(crate) struct Area {
    pub kind: AreaKind,
    pub size: f32,
    pub region: String,
}

impl Area {
    pub fn of(condition: &impl View) -> Result<Self> {
        let area = condition.needed(Label::BCProperty)?.needed(Label::Area)?;
        Ok(Self {
            kind: area.require(Label::AreaType.usual_name())?.word()?,
            size: area.require("SurfaceArea")?.expect_values(&[1])?[0],
            region: area.require("RegionName")?.short_text()?,
        })
    }

    /// The node that goes into the condition's `BCProperty_t`.
    pub fn draft(&self) -> Result<Draft> {
        check_width("the name of a region", &self.region)?;
        let mut padded = self.region.clone().into_bytes();
        padded.resize(NAME_WIDTH, b' ');
        Ok(Label::Area.group().with([
            Label::AreaType.draft(self.kind.content()),
            Label::array("SurfaceArea", Content::list(&[self.size])),
            Label::array("RegionName", Content::list(&padded)),
        ]))
    }
}
