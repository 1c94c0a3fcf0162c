//! Which interfaces of a base can be joined, and what the user is told about the others.

use hashbrown::HashMap;

use super::periodic::{Fit, Image, Link, Periodicity};
use crate::comm::Team;
use crate::error::{Result, error, warn};
use crate::read::{Connection, Zone};
use crate::sids::View;
use crate::sids::connection::{ConnectionKind, find_zone};

/// An interface as the file gives it.
pub(super) struct FileInterface<'a> {
    pub connection: Connection<'a>,
    /// The position of its zone in the mesh.
    pub zone: usize,
    /// That of its donor, if the interface is one-to-one and the donor is in the mesh.
    pub donor: Option<usize>,
    /// Why it cannot be joined, although it is one-to-one.
    pub obstacle: Option<&'static str>,
}

pub(super) const BAD_POINTS: &str =
    "its points and its donor's do not pair up, or lie outside their zones";
pub(super) const OWN_DONOR: &str = "each of its points is its own donor";

impl FileInterface<'_> {
    /// The donor's position, unless the interface is known to be one that cannot be joined.
    pub fn joinable_donor(&self) -> Option<usize> {
        if self.obstacle.is_some() { None } else { self.donor }
    }
}

/// The interfaces of all zones. Local.
pub(super) fn interfaces_of<'a>(zones: &[Zone<'a>]) -> Result<Vec<FileInterface<'a>>> {
    let positions: HashMap<String, usize> =
        zones.iter().enumerate().map(|(position, zone)| (zone.path(), position)).collect();
    let mut interfaces = Vec::new();
    for (position, zone) in zones.iter().enumerate() {
        for connection in zone.connections() {
            let mut interface = FileInterface {
                connection: connection?,
                zone: position,
                donor: None,
                obstacle: None,
            };
            if interface.connection.kind()? == ConnectionKind::Abutting1to1 {
                let donor = find_zone(&**zone, &interface.connection.donor()?)?;
                interface.donor = donor.and_then(|donor| positions.get(&donor.path()).copied());
                if interface.donor.is_none() {
                    interface.obstacle = Some("its donor is not a zone of this base");
                }
            }
            interfaces.push(interface);
        }
    }
    Ok(interfaces)
}

/// Finds the periodic directions from the interfaces' motions and `sizes`, and warns of what is amiss.
///
/// Also returns, for each interface that is joined, the image of its zone that touches the donor.
pub(super) fn settle(
    team: &Team,
    zones: usize,
    interfaces: &mut [FileInterface<'_>],
    fits: &[Option<Fit>],
    sizes: &[u64],
) -> (Periodicity, Vec<Option<Image>>) {
    let link = |(position, interface): (usize, &FileInterface<'_>)| Link {
        zone: interface.zone,
        donor: interface.donor.unwrap_or(interface.zone),
        fit: interface.joinable_donor().and(fits[position].as_ref()),
        size: sizes[position],
    };
    let links: Vec<Link<'_>> = interfaces.iter().enumerate().map(link).collect();
    let (periodicity, images) = Periodicity::new(zones, &links);
    let mut problems = Vec::new();
    for ((interface, fit), image) in interfaces.iter_mut().zip(fits).zip(&images) {
        if interface.joinable_donor().is_some() && image.is_none() {
            interface.obstacle = Some(match fit {
                Some(_) => {
                    "its motion is not one of at most three periodic directions about one axis"
                }
                None => "no rotation or translation takes its points onto its donor's",
            });
        }
        let problem = match (interface.obstacle, fit) {
            (Some(obstacle), _) => format!("is not joined, and becomes a boundary, since {obstacle}"),
            (None, Some(Fit { contradicts_file: true, .. })) => {
                "states a motion that fits its points in no sense or unit, so it is joined as the coordinates show".to_owned()
            }
            (None, Some(Fit { gap: Some(gap), .. })) => {
                format!("is up to {gap:.1e} from its donor; joining closes that gap, which spoils any cells there that are as thin")
            }
            _ => continue,
        };
        problems.push(interface.connection.locate(error!(InvalidNode, "{problem}")));
    }
    if team.is_root() {
        const MOST_WARNINGS: usize = 5;
        problems.iter().take(MOST_WARNINGS).for_each(warn);
        if problems.len() > MOST_WARNINGS {
            warn(format_args!(
                "{} more interfaces have such faults",
                problems.len() - MOST_WARNINGS
            ));
        }
    }
    (periodicity, images)
}
