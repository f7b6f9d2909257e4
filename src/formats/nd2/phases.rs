//! The phases of a time loop, each of which may have loops of its own in `pSubLoops`.
//! `openreadout-nd2` does not look there.

use openreadout_nd2::Loop;
use openreadout_nd2::meta::{loops_from_lv, unwrap_root};
use serde_json::{Value, json};

use crate::error::{Error, Result};

/// The nested loops of each part of an experiment, in the order of the file's frames. There is one
/// part, unless its time phases differ in their positions or slices.
pub(super) fn loops_of_parts(experiment: &Value) -> Result<Vec<Vec<Loop>>> {
    let parts = without_sub_loops(unwrap_root(experiment))?;
    Ok(parts.iter().map(|part| loops_from_lv(&json!({ "root": part }))).collect())
}

/// The loop `node`, with the loops of its phases where inner loops usually are. It comes once for
/// each phase if the phases differ.
fn without_sub_loops(node: &Value) -> Result<Vec<Value>> {
    if node.get("uLoopPars").is_none() {
        return Ok(vec![node.clone()]);
    }
    let parameters = unwrap_root(&node["uLoopPars"]);
    let with_inner = |holder: &Value| {
        let mut inner = Vec::new();
        for child in items(&holder["ppNextLevelEx"]) {
            let [only] = without_sub_loops(unwrap_root(child))?.try_into().map_err(|_| {
                Error::input(
                    "its time phases differ in their loops, and lie within another loop: \
                     split it by phase in NIS-Elements",
                )
            })?;
            inner.push(only);
        }
        let (kind, valid) = (&node["eType"], &node["pItemValid"]);
        Ok::<_, Error>(json!({ "eType": kind, "pItemValid": valid, "ppNextLevelEx": inner }))
    };
    let (sub_loops, valid) = (items(&parameters["pSubLoops"]), items(&parameters["pPeriodValid"]));
    let mut phases = Vec::new();
    let periods = if sub_loops.is_empty() { Vec::new() } else { items(&parameters["pPeriod"]) };
    for (index, period) in periods.into_iter().enumerate() {
        let is_off = valid.get(index).is_some_and(|&flag| *flag == false || *flag == 0);
        if !is_off && unwrap_root(period)["uiCount"] != 0 {
            let own = sub_loops.get(index).filter(|it| !items(&it["ppNextLevelEx"]).is_empty());
            let mut phase = with_inner(own.copied().unwrap_or(node))?;
            phase["uLoopPars"] = json!({ "pPeriod": [period] });
            phases.push(phase);
        }
    }
    let inner_loops = |phase: &Value| {
        let loops = loops_from_lv(phase).into_iter().skip(1);
        Vec::from_iter(loops.map(|it| {
            let places = Vec::from_iter(it.positions.iter().map(|at| [at.pos_x, at.pos_y]));
            (it.kind, it.count, it.z_step_um, places)
        }))
    };
    if phases.windows(2).all(|pair| inner_loops(&pair[0]) == inner_loops(&pair[1])) {
        let mut whole = phases.into_iter().next().map_or_else(|| with_inner(node), Ok)?;
        whole["uLoopPars"] = node["uLoopPars"].clone();
        return Ok(vec![whole]);
    }
    Ok(phases)
}

/// The items of a list, which is an object with numbered keys, or has them all under one key.
fn items(list: &Value) -> Vec<&Value> {
    match list {
        Value::Array(items) => items.iter().collect(),
        Value::Object(items) => Vec::from_iter(
            items
                .values()
                .flat_map(|item| item.as_array().map_or(std::slice::from_ref(item), Vec::as_slice)),
        ),
        _ => Vec::new(),
    }
}
