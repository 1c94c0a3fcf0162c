//! `FlowEquationSet_t` and `ParticleEquationSet_t`: the equations that were solved, and their models.

use super::{Dimensions, Label, View, Word, ZoneShape, words};
use crate::error::{Result, ensure};
use crate::tree::{Content, Draft};

const DIMENSION: &str = "EquationDimension";
const DIFFUSION: &str = "DiffusionModel";
// The quotes are part of these labels.
const DIMENSION_LABEL: &str = "\"int\"";
const DIFFUSION_LABEL: &str = "\"int[1+...+IndexDimension]\"";

words! {
    /// The governing equations: first those of a flow, and from `DEM` on those of particles.
    Governing "" {
        FullPotential, Euler, NSLaminar, NSTurbulent, NSLaminarIncompressible,
        NSTurbulentIncompressible, LatticeBoltzmann,
        Dem = "DEM", Dsmc = "DSMC", Sph = "SPH",
        Null, UserDefined,
    }
}

words! {
    /// A part of the physics that an equation set can have one model for.
    Physics "" {
        Gas = "GasModel", Viscosity = "ViscosityModel",
        ThermalConductivity = "ThermalConductivityModel", TurbulenceClosure,
        Turbulence = "TurbulenceModel", ThermalRelaxation = "ThermalRelaxationModel",
        ChemicalKinetics = "ChemicalKineticsModel", ElectricField = "EMElectricFieldModel",
        MagneticField = "EMMagneticFieldModel", ElectricConductivity = "EMConductivityModel",
        ParticleCollision = "ParticleCollisionModel", ParticleBreakup = "ParticleBreakupModel",
        ParticleForce = "ParticleForceModel",
        ParticleWallInteraction = "ParticleWallInteractionModel",
        ParticlePhaseChange = "ParticlePhaseChangeModel",
    }
}

words! {
    /// A model: first those of a flow, and from `Linear` on those of particles.
    Model "" {
        Ideal, VanderWaals, Constant, PowerLaw, SutherlandLaw, ConstantPrandtl, EddyViscosity,
        ReynoldsStress, ReynoldsStressAlgebraic, BaldwinLomax = "Algebraic_BaldwinLomax",
        CebeciSmith = "Algebraic_CebeciSmith", JohnsonKing = "HalfEquation_JohnsonKing",
        BaldwinBarth = "OneEquation_BaldwinBarth", SpalartAllmaras = "OneEquation_SpalartAllmaras",
        JonesLaunder = "TwoEquation_JonesLaunder", MenterSst = "TwoEquation_MenterSST",
        Wilcox = "TwoEquation_Wilcox", CaloricallyPerfect, ThermallyPerfect, ConstantDensity,
        RedlichKwong, Frozen, ThermalEquilib, ThermalNonequilib, ChemicalEquilibCurveFit,
        ChemicalEquilibMinimization, ChemicalNonequilib, EMElectricField, EMMagneticField,
        EMConductivity, Voltage, Interpolated, EquilibriumLinRessler = "Equilibrium_LinRessler",
        ChemistryLinRessler = "Chemistry_LinRessler",

        Linear, NonLinear, HardSphere, SoftSphere, LinearSpringDashpot, Pair, HertzMindlin,
        HertzKuwabaraKono, ORourke, Stochastic, NonStochastic, Ntc = "NTC", KelvinHelmholtz,
        KelvinHelmholtzAct = "KelvinHelmholtzACT", RayleighTaylor, KelvinHelmholtzRayleighTaylor,
        ReitzKhrt = "ReitzKHRT", Tab = "TAB", Etab = "ETAB", Lisa = "LISA", Shf = "SHF", PilchErdman,
        ReitzDiwakar, Sphere, NonSphere, Tracer, BeetstraVanDerHoefKuipers, Ergun, CliftGrace,
        Gidaspow, HaiderLevenspiel, PlessisMasliyah, SyamlalOBrien, SaffmanMei,
        TennetiGargSubramaniam, Tomiyama, Stokes, StokesCunningham, WenYu, BaiGosman,
        Kuhnke = "Kunkhe", Boil, Condense, Flash, Nucleate, Chiang, Frossling, FuchsKnudsen,

        Null, UserDefined,
    }
}

impl Physics {
    pub(crate) fn label(self) -> Label {
        Label::of(&format!("{self}_t"))
    }

    /// The models that libcgns accepts for it, besides `Null` and `UserDefined`.
    #[rustfmt::skip]
    fn models(self) -> &'static [Model] {
        use Model::*;
        match self {
            Self::Gas => &[
                Ideal, VanderWaals, CaloricallyPerfect, ThermallyPerfect, ConstantDensity,
                RedlichKwong,
            ],
            Self::Viscosity => &[Constant, PowerLaw, SutherlandLaw],
            Self::ThermalConductivity => &[PowerLaw, SutherlandLaw, ConstantPrandtl],
            Self::TurbulenceClosure => &[EddyViscosity, ReynoldsStress, ReynoldsStressAlgebraic],
            Self::Turbulence => &[
                BaldwinLomax, CebeciSmith, JohnsonKing, BaldwinBarth, SpalartAllmaras, JonesLaunder,
                MenterSst, Wilcox,
            ],
            Self::ThermalRelaxation => &[Frozen, ThermalEquilib, ThermalNonequilib],
            Self::ChemicalKinetics => &[
                Frozen, ChemicalEquilibCurveFit, ChemicalEquilibMinimization, ChemicalNonequilib,
            ],
            Self::ElectricField => &[Frozen, Voltage, Interpolated, Constant],
            Self::MagneticField => &[Frozen, Interpolated, Constant],
            Self::ElectricConductivity => &[
                Frozen, Constant, EquilibriumLinRessler, ChemistryLinRessler,
            ],
            Self::ParticleCollision => &[
                Linear, NonLinear, SoftSphere, HardSphere, LinearSpringDashpot, Pair, HertzMindlin,
                HertzKuwabaraKono, ORourke, Stochastic, NonStochastic, Ntc,
            ],
            Self::ParticleBreakup => &[
                KelvinHelmholtz, KelvinHelmholtzAct, RayleighTaylor, KelvinHelmholtzRayleighTaylor,
                ReitzKhrt, Tab, Etab, Lisa, Shf, PilchErdman, ReitzDiwakar,
            ],
            Self::ParticleForce => &[
                Sphere, NonSphere, Tracer, BeetstraVanDerHoefKuipers, Ergun, CliftGrace, Gidaspow,
                HaiderLevenspiel, PlessisMasliyah, SyamlalOBrien, SaffmanMei, TennetiGargSubramaniam,
                Tomiyama, Stokes, StokesCunningham, WenYu,
            ],
            Self::ParticleWallInteraction => &[
                Linear, NonLinear, SoftSphere, HardSphere, LinearSpringDashpot, Pair, HertzMindlin,
                HertzKuwabaraKono, ORourke, Kuhnke, BaiGosman, Ntc,
            ],
            Self::ParticlePhaseChange => &[Boil, Chiang, Frossling, FuchsKnudsen],
        }
    }

    pub(crate) fn draft(self, model: Model) -> Result<Draft> {
        let known: Vec<&str> = self.models().iter().map(|model| model.text()).collect();
        ensure!(
            matches!(model, Model::Null | Model::UserDefined) || self.models().contains(&model),
            InvalidArgument,
            "cannot have {model} as its {self}, which is one of {} or UserDefined",
            known.join(", ")
        );
        Ok(self.label().draft(model.content()))
    }
}

/// An equation set with this label. A `dimension` of 0 is left unstated.
pub(crate) fn set_draft(label: Label, dimension: i32) -> Draft {
    let stated = Draft::new(DIMENSION, DIMENSION_LABEL, Content::list(&[dimension]));
    label.group().with((dimension != 0).then_some(stated))
}

/// The number of space dimensions of the equations, if the set states it.
pub(crate) fn dimension(set: &impl View) -> Result<Option<i32>> {
    set.find(DIMENSION)?.map(|child| Ok(child.expect_values(&[1])?[0])).transpose()
}

/// The label of the node that names the governing equations of a set.
pub(crate) fn governing_label(set: &impl View) -> Label {
    if set.is(Label::ParticleEquationSet) {
        Label::ParticleGoverningEquations
    } else {
        Label::GoverningEquations
    }
}

impl Governing {
    pub(crate) fn draft(self, set: &impl View) -> Result<Draft> {
        let is_for_particles = matches!(self, Self::Dem | Self::Dsmc | Self::Sph);
        ensure!(
            matches!(self, Self::Null | Self::UserDefined)
                || is_for_particles == set.is(Label::ParticleEquationSet),
            InvalidArgument,
            "cannot be governed by {self}, which describes {}",
            if is_for_particles { "particles" } else { "a flow" }
        );
        Ok(governing_label(set).draft(self.content()))
    }
}

/// The number of diffusion terms: one for each index, and one for each pair of indices.
pub(crate) fn diffusion_len(owner: &impl View) -> Result<u64> {
    let indices = match ZoneShape::around(owner)? {
        Some(zone) => zone.index_dimension(),
        None => Dimensions::around(owner)?.cell,
    };
    Ok((indices * (indices + 1) / 2) as u64)
}

/// Which diffusion terms the governing equations, or a turbulence model, include.
pub(crate) fn diffusion(owner: &impl View) -> Result<Option<Vec<i32>>> {
    let terms = |child: &_| View::expect_values(child, &[diffusion_len(owner)?]);
    owner.find(DIFFUSION)?.as_ref().map(terms).transpose()
}

pub(crate) fn can_have_diffusion(owner: Label) -> bool {
    matches!(owner, Label::GoverningEquations | Label::TurbulenceModel)
}

pub(crate) fn diffusion_draft(owner: &impl View, terms: &[i32]) -> Result<Draft> {
    let len = diffusion_len(owner)?;
    ensure!(
        terms.len() as u64 == len,
        InvalidArgument,
        "needs {len} diffusion terms, but was given {}",
        terms.len()
    );
    Ok(Draft::new(DIFFUSION, DIFFUSION_LABEL, Content::list(terms)))
}
