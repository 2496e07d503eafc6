//! Comments in a doc that switch a rule off.

use crate::catalog::Catalog;
use crate::model::{Finding, Place, Severity, Suppression};

pub fn unused(suppression: &Suppression, catalog: &Catalog) -> Finding {
    let cause = if catalog.rule(&suppression.rule).is_some() { "finds nothing here" } else { "is not a rule" };
    let message = format!("This comment switches off `{}`, which {cause}.", suppression.rule);
    Finding::new("unused-suppression", Severity::Warning, Place::Input(suppression.comment), message)
}
