//! What the user should know of an edit to a client's config.

use stockade_ops::Ops;
use stockade_ops::clients::FileEdit;

use crate::ui;

pub(crate) fn print_edit_notes(ops: &Ops, edit: &FileEdit) {
    if let Some(backup) = &edit.backup {
        ui::status(&format!("  backup: {}", ops.abbreviate(backup)));
    }
    if edit.relies_on_path {
        let path = ops.abbreviate(edit.config.path());
        ui::warn(&format!(
            "git tracks {path}, so it names `stockade` without a path; others who use it need Stockade and these addons too"
        ));
        if !edit.stockade_is_on_path {
            ui::warn("`stockade` is not on your PATH, so the client will not find it");
        }
    }
}
