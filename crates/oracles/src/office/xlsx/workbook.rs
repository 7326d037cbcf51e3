//! A workbook's list of sheets, and its settings.

use std::collections::BTreeMap;

use super::cells::{Cell, CellReader};
use crate::answer::{NoAnswer, Result, any_item};
use crate::office::markup::{Element, Vocabulary};
use crate::office::package::{Package, Relationship, check_length};
use crate::office::part_name::PartName;

/// How much of a sheet's name is kept. Excel allows 31 characters.
const MAX_NAME_CHARACTERS: usize = 64;
/// The relationships of the sheets that are not worksheets.
const OTHER_SHEETS: [&str; 4] = ["chartsheet", "dialogsheet", "xlMacrosheet", "xlIntlMacrosheet"];

pub(super) struct Workbook<'a> {
    pub(super) package: Package<'a>,
    /// In the order of their tabs.
    pub(super) sheets: Vec<Sheet>,
    pub(super) shared_strings: Option<PartName>,
    pub(super) uses_1904_dates: bool,
    pub(super) asks_to_recalculate: bool,
    pub(super) has_external_links: bool,
}

pub(super) struct Sheet {
    pub(super) name: String,
    pub(super) is_hidden: bool,
    is_worksheet: bool,
    /// A module of Excel 5 is listed as a sheet, but has no part and no cells.
    is_module: bool,
    part: Option<PartName>,
}

impl<'a> Workbook<'a> {
    pub(super) fn open(file: &'a [u8]) -> Result<Self> {
        let (package, main) = Package::open_as(file, Vocabulary::Spreadsheet)?;
        let relationships = package.relationships_by_id(&main)?;
        let mut sheets = Vec::new();
        let mut uses_1904_dates = false;
        let mut asks_to_recalculate = false;
        package.for_each_element(&main, |element| {
            let is_set = |name| {
                Ok::<_, NoAnswer>(element.flag(Vocabulary::Unqualified, name)? == Some(true))
            };
            match (element.vocabulary, element.name) {
                (Vocabulary::Spreadsheet, "sheet") => {
                    sheets.push(Sheet::read(element, &relationships)?);
                }
                (Vocabulary::Spreadsheet, "workbookPr") => uses_1904_dates = is_set("date1904")?,
                (Vocabulary::Spreadsheet, "calcPr") => {
                    asks_to_recalculate = is_set("fullCalcOnLoad")?;
                }
                _ => {}
            }
            check_length(sheets.len())
        })?;
        let find = |kind| relationships.values().find(|link| link.is(kind));
        Ok(Self {
            package,
            sheets,
            shared_strings: find("sharedStrings").and_then(|link| link.target.clone()),
            uses_1904_dates,
            asks_to_recalculate,
            has_external_links: find("externalLink").is_some(),
        })
    }

    pub(super) fn first_sheet(&self) -> Result<&Sheet> {
        self.sheets.first().ok_or(NoAnswer::Damaged)
    }

    pub(super) fn worksheets(&self) -> impl Iterator<Item = &Sheet> {
        self.sheets.iter().filter(|sheet| sheet.is_worksheet)
    }

    /// Passes each worksheet's cells to `test`, until it returns true. Returns whether it did.
    pub(super) fn any_cell(&self, mut test: impl FnMut(&Cell) -> Result<bool>) -> Result<bool> {
        any_item(self.worksheets(), |sheet| self.any_cell_in(sheet, &mut test))
    }

    pub(super) fn any_cell_in(
        &self,
        sheet: &Sheet,
        mut test: impl FnMut(&Cell) -> Result<bool>,
    ) -> Result<bool> {
        if sheet.is_module {
            return Ok(false);
        }
        let mut reader = CellReader::default();
        self.package.any_node(sheet.part()?, |node| match reader.read(&node)? {
            Some(cell) => test(cell),
            None => Ok(false),
        })
    }
}

impl Sheet {
    fn read(element: &Element<'_>, relationships: &BTreeMap<String, Relationship>) -> Result<Self> {
        let id = element.attribute_in(Vocabulary::References, "id")?;
        let name = element.attribute("name")?.unwrap_or_default();
        let link = id.as_deref().and_then(|id| relationships.get(id));
        let is_hidden =
            matches!(element.attribute("state")?.as_deref(), Some("hidden" | "veryHidden"));
        let is_module = is_hidden && id.as_deref() == Some("");
        // A sheet whose relationship is lost counts as a worksheet, so that it rules out a 0.
        let is_other_sheet = link.is_some_and(|link| OTHER_SHEETS.iter().any(|kind| link.is(kind)));
        Ok(Self {
            name: name.chars().take(MAX_NAME_CHARACTERS).collect(),
            is_hidden,
            is_worksheet: !is_module && !is_other_sheet,
            is_module,
            part: link.and_then(|link| link.target.clone()),
        })
    }

    pub(super) fn part(&self) -> Result<&PartName> {
        self.part.as_ref().ok_or(NoAnswer::Damaged)
    }
}
