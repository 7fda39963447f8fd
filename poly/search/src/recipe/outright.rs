//! A schedule given outright, as an isl map from statements to time or as an isl schedule tree.

use isl_rs::{DimType, Map, UnionMap};
use tessel_model::arith::{Atom, Int, Var};
use tessel_model::isl::{self, Obstacle, Unreadable};
use tessel_model::source::{self, Counters, Descent};
use tessel_model::text::identifiers::{statement_name, with_identifiers};
use tessel_model::{Scop, Statement, StatementId};

use super::times::Times;
use super::{Outcome, Problem, refuse};

/// Text that isl can read. It stays text because an isl object belongs to one thread.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IslSchedule(String);

impl IslSchedule {
    /// Fails with an offset into `text` and what is wrong there.
    pub fn parse(text: &str) -> Result<Self, (usize, String)> {
        let schedule = Self(text.into());
        schedule.map().map(|_| schedule).map_err(|Unreadable { offset, obstacle }| {
            let problem = match obstacle {
                Obstacle::End => "the isl schedule ends too early".into(),
                Obstacle::UnknownName(name) => {
                    format!("`{name}` is not a counter; declare a parameter as in `[{name}] -> {{ ... }}`")
                }
                Obstacle::Word(word) => format!("unexpected `{word}` in the isl schedule"),
                Obstacle::Limit(limit) => format!("the isl schedule is over a limit: {limit}"),
            };
            (offset, problem)
        })
    }

    fn map(&self) -> Result<UnionMap, Unreadable> {
        if !self.0.trim_start().trim_start_matches('{').trim_start().starts_with("domain") {
            return isl::read_union_map(&self.0);
        }
        isl::read_schedule(&self.0)?
            .get_map()
            .map_err(|_| Unreadable { offset: 0, obstacle: Obstacle::Word("domain".into()) })
    }

    pub(super) fn times(&self, scop: &Scop) -> Outcome<Times> {
        let Ok(map) = self.map() else { return Err(tessel_model::Error::Budget.into()) };
        let shown = &source::view(scop, Descent::AsWritten);
        let (maps, mut times) = (map.get_map_list()?, Times::new());
        for at in 0..maps.size()? {
            let map = maps.get_at(at)?;
            let id = statement_of(scop, &map)?;
            let counters = Counters::of(scop, &scop[id], Descent::AsWritten);
            let in_model = |value: &Int| simplest(counters.to_model(value), &scop[id]);
            let time = time_of(shown, id, map)?.iter().map(in_model).collect::<Outcome<_>>()?;
            if times.insert(id, time).is_some() {
                return refuse(format!("it gives {} times of different lengths", statement_name(id)));
            }
        }
        if let Some(missing) = scop.statement_ids().find(|id| !times.contains_key(id)) {
            return refuse(format!("it gives no time for {}", signature(scop, missing)));
        }
        Ok(times)
    }
}

/// The linear form of a time, if it has one. A source's counter that starts at a `max` hides it.
fn simplest(time: Int, statement: &Statement) -> Outcome<Int> {
    if time.terms().all(|(atom, _)| matches!(atom, Atom::Var(_) | Atom::Floor(..))) {
        return Ok(time);
    }
    let (depth, domain) = (statement.depth(), &statement.domain);
    let simple = isl::pw_aff_to_int(&isl::to_pw_aff(&time, depth)?.gist(isl::to_set(domain, depth)?)?.coalesce()?)?;
    Ok(if simple.is_linear() { simple } else { time })
}

fn signature(scop: &Scop, id: StatementId) -> String {
    let counters: Vec<_> = scop[id].loops.iter().map(|&id| scop[id].name.as_str()).collect();
    format!("{}[{}]", statement_name(id), counters.join(", "))
}

fn statement_of(scop: &Scop, map: &Map) -> Outcome<StatementId> {
    let name = if map.has_tuple_name(DimType::In)? { map.get_tuple_name(DimType::In)? } else { "" };
    let dims = map.dim(DimType::In)? as usize;
    scop.statement_ids().find(|&id| statement_name(id) == name && scop[id].depth() == dims).ok_or_else(|| {
        let known: Vec<_> = scop.statement_ids().map(|id| signature(scop, id)).collect();
        Problem::Request(format!(
            "there is no statement `{name}` with {dims} counters; the nest has {}",
            known.join(", ")
        ))
    })
}

fn time_of(scop: &Scop, id: StatementId, map: Map) -> Outcome<Vec<Int>> {
    let map = with_model_params(scop, map)?.reset_tuple_id(DimType::In)?.flatten_range()?;
    let instances = isl::to_set(&(scop[id].domain.clone() & scop.context.clone()), scop[id].depth())?;
    if !instances.is_subset(&map.copy()?.domain()?)? {
        return refuse(format!("it leaves some instances of {} without a time", signature(scop, id)));
    }
    let map = if map.is_single_valued()? { map } else { map.intersect_domain(instances.copy()?)? };
    if !map.is_single_valued()? {
        return refuse(format!("it gives an instance of {} several times", signature(scop, id)));
    }
    // The equalities of the domain would change the form of a time that needs no help from them.
    let is_total = map.copy()?.domain()?.plain_is_universe()?;
    let time = if is_total { map } else { map.gist_domain(instances)? }.as_pw_multi_aff()?;
    (0..time.dim(DimType::Out)?).map(|dim| Ok(isl::pw_aff_to_int(&time.get_at(dim)?)?)).collect()
}

fn with_model_params(scop: &Scop, map: Map) -> Outcome<Map> {
    let (mut map, known) = (map.drop_unused_params()?, with_identifiers(scop).params);
    for at in 0..map.dim(DimType::Param)? as u32 {
        let name = map.get_dim_name(DimType::Param, at)?;
        let Some(index) = known.iter().position(|known| known == name) else {
            return refuse(format!("the nest has no parameter `{name}`; it has [{}]", known.join(", ")));
        };
        map = map.set_dim_name(DimType::Param, at, &Var::Param(index).to_string())?;
    }
    Ok(map)
}
