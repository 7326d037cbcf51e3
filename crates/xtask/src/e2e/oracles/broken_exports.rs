//! Files that are broken as real exports break, each beside a good twin.

use serde_json::Value;

use super::lab::Lab;
use crate::e2e::kit::Kit;

const PAIRS: usize = 25;
const MIN_CAUSES_NAMED: usize = 22;
const LIBRARIES: [&str; 5] = ["msoffcrypto-tool", "openpyxl", "pillow", "reportlab", "xlwt"];

pub(in crate::e2e) fn check(kit: &Kit) {
    let lab = Lab::new(kit, &["qpdf"], &LIBRARIES);
    let pairs = lab.run("broken_exports.py");
    assert_eq!(pairs.len(), PAIRS);
    let mut causes_named = 0;
    let mut told_by_sweep = 0;
    for pair in &pairs {
        let text = |key: &str| pair[key].as_str().unwrap();
        let answers = |oracle: &str| {
            ["broken", "good"].map(|twin| lab.ask(oracle, text(twin), "")["result"].as_u64())
        };
        let tells_apart = |oracle: &Value| {
            let [broken, good] = answers(oracle.as_str().unwrap());
            broken != good
        };
        let listing =
            lab.w.run(&format!("oracle list --json --type {}", text("broken"))).ok().json();
        let oracles = listing["oracles"].as_array().unwrap();

        let is_told_by_sweep = listing["first_sweep"].as_array().unwrap().iter().any(tells_apart);
        let mut plain = oracles.iter().filter(|oracle| oracle["protocol"] == 1);
        assert!(is_told_by_sweep || plain.any(|oracle| tells_apart(&oracle["name"])), "{pair}");
        told_by_sweep += usize::from(is_told_by_sweep);

        // An agent finds an oracle only if the list for the file's type has it.
        let is_listed = oracles.iter().any(|oracle| oracle["name"] == pair["oracle"]);
        let answer = pair["answer"].as_bool().unwrap();
        if is_listed && answers(text("oracle")) == [answer, !answer].map(|bit| Some(bit.into())) {
            causes_named += 1;
        } else {
            println!("the cause is not named: {pair}");
        }
    }
    println!(
        "of {PAIRS} broken exports, the first sweep tells {told_by_sweep} from their twins, \
         and {causes_named} have their cause named"
    );
    assert!(causes_named >= MIN_CAUSES_NAMED);
}
