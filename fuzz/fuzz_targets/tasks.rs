#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| planlint_fuzz::run(planlint::fuzzing::tasks, data));
