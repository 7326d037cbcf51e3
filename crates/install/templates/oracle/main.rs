use stockade_oracle_sdk as sdk;

fn main() {
    sdk::run(|| {
        let file = sdk::bytes()?;
        // A file outside the question's scope must get no answer, since a 0 would mislead.
        if file.contains(&0) {
            return Err("not text".into());
        }
        Ok(file.ends_with(b"\n"))
    })
}
