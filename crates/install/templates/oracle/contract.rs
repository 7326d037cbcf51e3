use stockade_oracle_sdk::harness;

#[test]
fn the_fixtures_get_their_answers_in_the_sandbox() {
    harness::check(env!("CARGO_MANIFEST_DIR"), env!("CARGO_BIN_EXE_plugin"));
}
