//! The plugin links only inside a host, so its boundary is tested apart from it.

#[path = "../src/boundary.rs"]
mod boundary;

#[test]
fn a_panic_becomes_its_message_and_place() {
    boundary::silence_panics();
    let line = line!() + 1;
    let caught = boundary::catch(|| panic!("no loop {}", 3));
    let passed = boundary::catch(|| 7);
    drop(std::panic::take_hook());
    assert_eq!(caught, Err::<(), _>(format!("no loop 3 at {}:{line}", file!())));
    assert_eq!(passed, Ok(7));
}
