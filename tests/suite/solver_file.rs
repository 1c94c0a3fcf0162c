//! Everything else that a solver's file holds, written on 3 ranks and read on 3 and on 1.

use parcgns::ndarray::{Array2, Array3, array, s};
use parcgns::num_complex::Complex;
use parcgns::units::{Current, DataClass, Exponents, Length, Units};
use parcgns::*;

use crate::meshes::{CELLS, FLOOR, Owner, VERTICES, density, write_zone};
use crate::support::*;

const FACES: usize = FLOOR / 2;
const UNITS: Units = Units { length: Length::Inch, current: Current::Atomic, ..Units::SI };

fn rows<T: Clone>(all: &Array2<T>, owner: Owner) -> Array2<T> {
    all.slice(s![owner.share(all.nrows()), ..]).to_owned()
}

fn parents() -> [Array2<i64>; 2] {
    [
        Array2::from_shape_fn((FACES, 2), |(face, side)| [2 * face as i64 + 1, 0][side]),
        Array2::from_shape_fn((FACES, 2), |(_, side)| [1, 0][side]),
    ]
}

fn normals() -> Array2<f64> {
    Array2::from_shape_fn((FACES, 3), |(face, axis)| [0.0, 0.0, 1.0 + face as f64][axis])
}

fn corners() -> Array2<i32> {
    array![[1, 1, 1], [3, 1, 1], [3, 4, 2]]
}

fn shift() -> Periodic {
    Periodic {
        rotation_center: vec![0.0; 3],
        rotation_angle: vec![0.0; 3],
        translation: vec![2.0, 0.0, 0.0],
    }
}

fn padded() -> Array3<f64> {
    Array3::from_shape_fn((4, 3, 3), |(i, j, k)| (i + 10 * j + 100 * k) as f64)
}

/// What CGNS 3.4 can check.
pub fn write_portable(out: &Writer, owner: Owner) -> Result<()> {
    let own = |count: usize| density(count)[owner.share(count)].to_vec();
    let base = out.base("Base", 3, 3)?;
    base.add_units(UNITS)?;
    base.add_data_class(DataClass::Dimensional)?;
    base.add_descriptor("Notes", &"Two lines,\nand long. ".repeat(4000))?;
    base.add_user_data("Solver")?.write("Residuals", &own(11))?;
    base.add_family("Metal", None)?.add_family("Steel", Some(BoundaryKind::WallViscous))?;

    write_zone(&base, "Hexes", owner)?;
    let zone = out.zone("Base/Hexes")?;
    zone.add_family_name("Metal")?;
    zone.add_family_name("Floor")?;
    let [cells, faces] = parents().map(|all| rows(&all, owner));
    out.edit(zone.section("FloorFaces")?)?.write_parents(&cells, &faces)?;
    let floor = out.edit(zone.boundary("Floor")?)?;
    floor.write_normals(&rows(&normals(), owner))?;
    let set = floor.add_data_set("Heat", BoundaryKind::WallViscousIsothermal)?;
    set.add_dirichlet()?.write("Temperature", &own(FACES))?;
    set.add_neumann()?.add_scalar("Pressure", 0.5)?;
    zone.add_subregion_of("OnFloor", "Floor")?.write("SkinFrictionX", &own(FACES))?;
    zone.add_subregion("Some", Location::FaceCenter, CELLS as i64 + 1..=CELLS as i64 + 5)?
        .write("MassFlow", &own(5))?;
    zone.add_discrete_data("Ranks", Location::CellCenter)?
        .write("Rank", &vec![7; owner.share(CELLS).len()])?;
    let density = out.node("Base/Hexes/Flow/Density")?;
    density.add_exponents(Exponents { mass: 1.0, length: -3.0, ..Exponents::default() })?;
    density.add_conversion(2.0, 0.5)?;
    zone.add_link("Again", None, "Base/Hexes/Flow")?;

    let block = base.structured_zone("Block", &[3, 4, 2])?;
    block.write_coordinates(&rows(
        &Array2::from_shape_fn((24, 3), |(at, axis)| [at % 3, at / 3 % 4, at / 12][axis] as f32),
        owner,
    ))?;
    let ghosts = block.solution("Ghosts", Location::CellCenter)?;
    ghosts.add_rind(&[1, 1, 0, 0, 0, 2])?;
    ghosts.write("Density", padded().slice(s![.., .., owner.share(3)]))?;
    block
        .add_boundary(
            "Floor",
            BoundaryKind::Inflow,
            Location::Vertex,
            PointRange::new([1, 1, 1], [3, 4, 1]),
        )?
        .add_normal_index(&[0, 0, 1])?;
    block.add_boundary(
        "Dots",
        Condition::Plain(BoundaryKind::Farfield),
        Location::Vertex,
        Points::list(&rows(&corners(), owner)),
    )?;
    block
        .add_one_to_one(
            "Around",
            "Block",
            PointRange::new([1, 1, 1], [1, 4, 2]),
            PointRange::new([3, 1, 1], [3, 4, 2]),
            &[1, 2, 3],
        )?
        .add_periodic(&shift())?;
    let (points, donors) = (rows(&corners(), owner), [4i64, 5, 6][owner.share(3)].to_vec());
    let overset = block.add_connection(
        "Over",
        "Hexes",
        ConnectionKind::Overset,
        Location::Vertex,
        Points::list(&points),
        Some(Points::list(&donors)),
    )?;
    overset.write_interpolants(&points.mapv(|index| f64::from(index) / 4.0))
}

/// What is valid, but unknown to `cgnscheck` 3.4 or misjudged by it.
pub fn write_newer(out: &Writer, owner: Owner) -> Result<()> {
    let own = |count: usize| density(count)[owner.share(count)].to_vec();
    let block = out.zone("Base/Block")?;
    block.solution("Fluxes", Location::JFaceCenter)?.write("MassFlow", &own(8))?;
    block
        .add_solution_on("Corner", Location::CellCenter, PointRange::new([1, 1, 1], [2, 2, 1]))?
        .write("Density", &own(4))?;
    block
        .solution("Modes", Location::Vertex)?
        .write("Pressure", &vec![Complex::new(1.0, -2.0); owner.share(24).len()])?;
    block.add_boundary(
        "Roof",
        Condition::InFamily("/Base/Metal/Steel", BoundaryKind::WallViscous),
        Location::Vertex,
        PointRange::new([1, 1, 2], [3, 4, 2]),
    )?;
    out.edit(out.base("Base", 3, 3)?.family("Metal/Steel")?)?
        .add_data_set("Heat", BoundaryKind::Wall)?
        .add_dirichlet()?
        .add_scalar("Temperature", 300.0)?;
    let drops = out.base("Base", 3, 3)?.add_particle_zone("Drops", FACES as u64)?;
    drops.write_coordinates(&rows(&normals(), owner))?;
    drops.solution("State")?.write("Radius", &own(FACES))
}

fn all<T: Value>(array: Result<Option<Array>>) -> parcgns::ndarray::ArrayD<T> {
    array.unwrap().unwrap().read(Share::All).unwrap().values
}

fn check(file: &Reader) -> Result<()> {
    let values = |fields: &Fields, name: &str| fields.field(name).unwrap().values::<f64>().unwrap();
    let base = file.base("Base")?;
    assert_eq!(base.descriptors()?, [("Notes".to_owned(), "Two lines,\nand long. ".repeat(4000))]);
    assert_eq!(values(&base.user_data().next().unwrap()?, "Residuals"), density(11));
    let steel = base.family("Metal")?.families().next().unwrap()?;
    assert_eq!(
        values(&steel.data_sets().next().unwrap()?.dirichlet()?.unwrap(), "Temperature"),
        [300.0]
    );
    let drops = base.particle_zone("Drops")?;
    assert_eq!(
        (all(drops.coordinates().map(Some)), values(&drops.solution("State")?, "Radius")),
        (normals().into_dyn(), density(FACES))
    );

    let zone = base.zone("Hexes")?;
    assert_eq!(zone.family_names()?, ["Metal", "Floor"]);
    let section = zone.section("FloorFaces")?;
    assert_eq!(
        [all::<i64>(section.parents()), all(section.parent_faces())],
        parents().map(|array| array.into_dyn())
    );
    assert_eq!(all::<i32>(section.connectivity().map(Some)).shape(), [FACES, 4]);
    let floor = zone.boundary("Floor")?;
    assert_eq!(
        (floor.location()?, all(floor.normals())),
        (Location::FaceCenter, normals().into_dyn())
    );
    let set = floor.data_sets().next().unwrap()?;
    let imposed = set.dirichlet()?.unwrap();
    assert_eq!(
        (set.kind()?, imposed.location()?, values(&imposed, "Temperature")),
        (BoundaryKind::WallViscousIsothermal, Location::FaceCenter, density(FACES))
    );
    assert_eq!(values(&set.neumann()?.unwrap(), "Pressure"), [0.5]);
    let regions = zone.subregions().collect::<Result<Vec<_>>>()?;
    assert_eq!(
        (all::<i64>(regions[0].points()), values(&regions[0], "SkinFrictionX")),
        (all::<i64>(floor.points().map(Some)), density(FACES))
    );
    assert_eq!(
        (regions[1].location()?, values(&regions[1], "MassFlow")),
        (Location::FaceCenter, density(5))
    );
    assert_eq!(values(&zone.discrete_data().next().unwrap()?, "Rank"), [7.0; CELLS]);
    let linked = zone.solution("Again")?.field("Density")?;
    assert_eq!(
        (linked.units()?, linked.data_class()?, linked.conversion()?),
        (Some(UNITS), Some(DataClass::Dimensional), Some((2.0, 0.5)))
    );
    assert_eq!(
        (linked.exponents()?.unwrap().length, linked.values::<f64>()?),
        (-3.0, density(VERTICES))
    );

    let block = base.zone("Block")?;
    let ghosts = block.solution("Ghosts")?;
    assert_eq!(
        (ghosts.rind()?, all(ghosts.field("Density").map(Some))),
        (vec![1, 1, 0, 0, 0, 2], padded().into_dyn())
    );
    assert_eq!(block.solution("Fluxes")?.field("MassFlow")?.item_shape(), [2, 4, 1]);
    assert_eq!(
        all::<i64>(block.solution("Corner")?.points()),
        array![[1, 1, 1], [2, 1, 1], [1, 2, 1], [2, 2, 1]].into_dyn()
    );
    assert_eq!(
        block.child("Modes/Pressure")?.values::<Complex<f32>>()?,
        [Complex::new(1.0, -2.0); 24]
    );
    let boundaries: Vec<_> = block
        .boundaries()
        .flatten()
        .map(|each| (each.kind().unwrap(), each.family_names().unwrap().concat()))
        .collect();
    let expected = [
        (BoundaryKind::Inflow, "Floor_2"),
        (BoundaryKind::Farfield, ""),
        (BoundaryKind::WallViscous, "/Base/Metal/Steel"),
    ];
    assert_eq!(boundaries, expected.map(|(kind, family)| (kind, family.to_owned())));
    assert_eq!(
        (block.boundary("Floor")?.normal_index()?, all(block.boundary("Dots")?.points().map(Some))),
        (Some(vec![0, 0, 1]), corners().into_dyn())
    );
    let around = block.connection("Around")?;
    assert_eq!(
        (around.donor()?, around.transform()?, around.periodic()?),
        ("Block".into(), Some(vec![1, 2, 3]), Some(shift()))
    );
    assert_eq!(
        around.donor_points()?.unwrap().point_range(),
        Some(&PointRange::new([3, 1, 1], [3, 4, 2]))
    );
    let over = block.connection("Over")?;
    assert_eq!(
        (over.kind()?, all::<i64>(over.donor_points())),
        (ConnectionKind::Overset, array![[4], [5], [6]].into_dyn())
    );
    assert_eq!(
        all::<f64>(over.interpolants()),
        corners().mapv(|index| f64::from(index) / 4.0).into_dyn()
    );
    Ok(())
}

#[test]
fn every_kind_of_node_round_trips() {
    let folder = on_ranks(3, |world, folder| {
        let out = Writer::create(world, folder.join("portable.cgns")).unwrap();
        write_portable(&out, Owner::of(world)).and_then(|()| out.commit()).unwrap();
        let out = Writer::create(world, folder.join("all.cgns")).unwrap();
        write_portable(&out, Owner::of(world))
            .and_then(|()| write_newer(&out, Owner::of(world)))
            .unwrap();
        check(&out).unwrap();
        out.commit().unwrap();
        check(&Reader::open(world, folder.join("all.cgns")).unwrap()).unwrap();
    });
    let path = folder.path().join("all.cgns");
    check(&Reader::open_serial(&path).unwrap()).unwrap();
    assert_oracle_agrees(&path);
    assert_passes_cgnscheck(&folder.path().join("portable.cgns"));
}

#[test]
fn old_spellings_read_like_todays() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.cgns");
    let write = || {
        let out = Writer::create(&Serial, &path)?;
        write_zone(&out.base("Base", 3, 3)?, "Hexes", Owner(0, 1))?;
        let columns: Vec<i64> =
            parents().iter().flat_map(|array| array.t().into_iter().copied()).collect();
        out.node("Base/Hexes/FloorFaces")?.add_values(
            "ParentData",
            "DataArray_t",
            &[FACES as u64, 4],
            &columns,
        )?;
        for (name, set, label) in
            [("Listed", "ElementList", "IndexArray_t"), ("Ranged", "ElementRange", "IndexRange_t")]
        {
            out.node("Base/Hexes/ZoneBC")?
                .add_values(name, "BC_t", &[8], b"bcwall \0")?
                .add_values(set, label, &[2], &[505, 506])?;
        }
        out.commit()
    };
    write().unwrap();
    let upgraded = folder.path().join("new.cgns");
    parcgns(0, "convert --upgrade").arg(&path).arg(&upgraded).succeeds();
    for file in [path, upgraded].map(|path| Reader::open_serial(path).unwrap()) {
        let zone = file.zone("Base/Hexes").unwrap();
        let section = zone.section("FloorFaces").unwrap();
        assert_eq!(
            [all::<i64>(section.parents()), all(section.parent_faces())],
            parents().map(|array| array.into_dyn())
        );
        for boundary in ["Listed", "Ranged"].map(|name| zone.boundary(name).unwrap()) {
            assert_eq!(
                (boundary.kind().unwrap(), boundary.location().unwrap()),
                (BoundaryKind::Wall, Location::FaceCenter)
            );
            assert_eq!(all::<i64>(boundary.points().map(Some)), array![[505], [506]].into_dyn());
        }
    }
}
