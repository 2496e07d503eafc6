//! The repeats of `corpus/hostile.toml`.

pub fn expand(template: &str) -> String {
    // The text so far, and then that of each open repeat.
    let mut open = vec![String::new()];
    for character in template.chars() {
        match character {
            '«' => open.push(String::new()),
            '»' => {
                let repeat = open.pop().unwrap();
                let (count, body) = repeat.split_once('*').unwrap();
                open.last_mut().unwrap().push_str(&repeated(body, count.parse().unwrap()));
            }
            _ => open.last_mut().unwrap().push(character),
        }
    }
    assert_eq!(open.len(), 1, "a repeat is not closed: {template}");
    open.remove(0)
}

fn repeated(body: &str, count: usize) -> String {
    if !body.contains(['§', '¶']) {
        return body.repeat(count);
    }
    (0..count).map(|index| body.replace('§', &index.to_string()).replace('¶', &(index + 1).to_string())).collect()
}

#[test]
fn repeats_count_and_nest() {
    assert_eq!(expand("a «2*f§=¶«3**»; »z"), "a f0=1***; f1=2***; z");
}
