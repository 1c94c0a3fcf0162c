//! Equation sets, gravity, axisymmetry and rotating frames.

use parcgns::equations::{Axis, Governing, Model, Physics};
use parcgns::*;

use crate::support::*;

#[test]
fn the_equations_and_the_frame_read_as_they_were_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    let axis = Axis { point: vec![0.0, 0.5], vector: vec![2.0, 0.0] };
    let out = Writer::create(&Serial, &path).unwrap();
    let base = out.base("Base", 2, 2).unwrap();
    base.add_gravity(&[0.0, -9.5]).unwrap();
    base.add_axisymmetry(&axis).unwrap();
    base.add_rotation(&axis).unwrap();
    let set = base.add_equation_set(2).unwrap();
    assert_says(set.add_governing(Governing::Sph).unwrap_err(), &["describes particles"]);
    set.add_governing(Governing::NSLaminar).unwrap();
    assert_says(set.add_diffusion(&[true]).unwrap_err(), &["needs 3 diffusion terms"]);
    set.add_diffusion(&[false, true, false]).unwrap();
    let gas = set.add_model(Physics::Gas, Model::Ideal).unwrap();
    gas.add_scalar("SpecificHeatRatio", 1.4).unwrap();
    assert_says(set.add_model(Physics::Viscosity, Model::Ideal).unwrap_err(), &["SutherlandLaw"]);
    let misplaced = set.add_model(Physics::ParticleForce, Model::Stokes).unwrap_err();
    assert_eq!(misplaced.kind(), ErrorKind::Misplaced);
    base.add_particle_equation_set(2).unwrap().add_governing(Governing::Dem).unwrap();
    let solid = out.base("Solid", 3, 3).unwrap();
    assert_says(solid.add_axisymmetry(&axis).unwrap_err(), &["an axisymmetric base needs 2"]);
    out.commit().unwrap();

    let file = Reader::open_serial(&path).unwrap();
    let base = file.base("Base").unwrap();
    assert_eq!(base.gravity().unwrap(), Some(vec![0.0, -9.5]));
    assert_eq!(base.axisymmetry().unwrap().as_ref(), Some(&axis));
    assert_eq!(base.rotation().unwrap(), Some(axis));
    let set = base.equation_set().unwrap().unwrap();
    assert_eq!(set.dimension().unwrap(), Some(2));
    assert_eq!(set.governing().unwrap(), Some(Governing::NSLaminar));
    assert_eq!(set.diffusion().unwrap(), Some(vec![false, true, false]));
    let (model, constants) = set.model(Physics::Gas).unwrap().unwrap();
    assert_eq!((model, constants.names()), (Model::Ideal, vec!["SpecificHeatRatio".to_owned()]));
    assert!(set.model(Physics::Turbulence).unwrap().is_none());
    let particles = base.particle_equation_set().unwrap().unwrap();
    assert_eq!(particles.governing().unwrap(), Some(Governing::Dem));
    assert_eq!(file.base("Solid").unwrap().gravity().unwrap(), None);
}
