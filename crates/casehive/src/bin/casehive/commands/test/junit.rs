//! The report as CI servers read it.

use std::io::Result;
use std::path::Path;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::report::{Report, TestResult};
use crate::show::plain;

pub fn write(report: &Report, path: &Path) -> Result<()> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").write_inner_content(|xml| {
        report.tests.chunk_by(|one, other| one.file == other.file).try_for_each(|tests| suite(xml, tests))
    })?;
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::write(path, xml.into_inner())
}

fn suite(xml: &mut Writer<Vec<u8>>, tests: &[TestResult]) -> Result<()> {
    let (file, failures) = (plain(&tests[0].file), tests.iter().filter(|it| !it.passed).count());
    let attributes = [("name", &*file), ("tests", &tests.len().to_string()), ("failures", &failures.to_string())];
    let suite = xml.create_element("testsuite").with_attributes(attributes);
    suite.write_inner_content(|xml| tests.iter().try_for_each(|test| case(xml, &file, test))).map(drop)
}

fn case(xml: &mut Writer<Vec<u8>>, file: &str, test: &TestResult) -> Result<()> {
    let (name, seconds) = (plain(&test.name), format!("{:.3}", test.seconds));
    let case =
        xml.create_element("testcase").with_attributes([("name", &*name), ("classname", file), ("time", &seconds)]);
    let Some(complaint) = test.complaint() else { return case.write_empty().map(drop) };
    let rows: Vec<_> = test.failures.iter().map(crate::show::tests::row_line).map(|line| plain(&line)).collect();
    let failure = |xml: &mut Writer<Vec<u8>>| {
        let failure = xml.create_element("failure").with_attribute(("message", &*plain(&complaint)));
        failure.write_text_content(BytesText::new(&rows.join("\n"))).map(drop)
    };
    case.write_inner_content(failure).map(drop)
}
