//! Random shell text, from a seed. It is harmless whatever bash makes of it: its only commands are the logging
//! functions `p1_`, `p2_` and so on, its only file is `f`, and no fragment can form a path, a loop without end or a call of
//! the function `g`.

use fastrand::Rng;

/// `C` stands for a simple command, `L` for a list, `W` for a word and `T` for the inside of a string.
#[rustfmt::skip]
const LISTS: &[&str] = &[
    "C", "C", "C", "C; L", "C\nL", "C && L", "C || L", "C | C", "C |& C", "C | C | C\nL", "! C", "C & L", "time C",
    "C # T\nL", "C &&\nL", "C |\nC", "v=W C", "v=W; L", "a=(W W); L", "a[W]=W; L", "a=([W]=W)", "declare b=(W) W",
    "C >f W", ">f C", "C 2>&1", "C >&-", "C <<<W", "C {fd}>f", "C <<E\nT\nE\nL", "C <<'E'\nT\nE\nL",
    "C <<-E\n\tT\n\tE\nL", "C <<E | C\nT\nE\nL", "C <<E; C <<'F'\nT\nE\nT\nF\nL", "C <<E\nT\n E\nT\nE\nC",
];
#[rustfmt::skip]
const COMPOUNDS: &[&str] = &[
    "(L)", "( L )", "{ L; }", "{ L\n} >f", "((L); L)", "if L; then L; fi", "if ! L\nthen L\nelif L; then L; else L; fi",
    "if (L) then { L; } fi", "for v in W W; do L; done", "for v in W; { L; }", "for v do L; done",
    "case W in W|W) L;; (*) L;& x) ;;& esac", "case W in\n*) L\nesac", "[[ W ]]", "[[ W == W && ! -n W ]]",
    "[[ ( W < W ) || W =~ (W)|W ]]", "(( W ))", "g() { L; }", "function g ( L )", "time { L; }", "! (L) | C",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "x", "x", "1", "$v", "$u", "WW", "'T'", "\"T\"", "\"T\"", "$'T'", "$\"T\"", "$(L)", "$( L )", "`L`", "<(L)",
    "${u:-W}", "${v:+W}", "${v#W}", "${v%%W}", "${v/W/W}", "${v^^W}", "${v:W}", "${a[W]}", "${#a[W]}", "$((W))", "$[W]",
    "@(W|W)", "{W,W}", "\\ ", "\\#", "x#", "\\\n", "\\'", "\\\"", "\\$", "é", "\r", "==", "$'\\x24(C)'",
];
#[rustfmt::skip]
const TEXTS: &[&str] = &["x", "W", "W", "W", "TT", " ", "$(C)", "`C`", "\\`C\\`", "\\$(C)", "(C)", "$", "\\\\", "#", ";C;"];
#[rustfmt::skip]
const DAMAGE: &[&str] = &[
    "'", "\"", "`", "\\", "\\\n", "\\\n", "\n", " ", "#", "$", "(", ")", "{", "}", "[", "]", ";", ";;", "&", "|", "<",
    "!", "\t", "=", " fi ", " do ", " ]] ", " in ", "\nE\n",
];

/// For `nest`: where a word may stand, what may be put around it, and ways to spell a call. `@` marks the hole.
#[rustfmt::skip]
const PLACES: &[&str] = &[
    ": @", ": @", "w=@", "a[@]=1", "w=(@)", "w=([@]=1)", "(( @ ))", "[[ x == @ ]]", "[[ x =~ @ ]]", "case x in @) esac",
    ": <<<@", ": >&@", ": <<E\n@\nE", ": <<-E\n\t@\n\tE", "for w in @; do :; done", "for ((@; 0; )) { :; }",
];
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "\"@\"", "\"@\"", "'@'", "$'@'", "$\"@\"", "\\\"@\\\"", "\\'@\\'", "${u:-@}", "${u:-@}", "${u=@}", "${v+@}", "${u?@}",
    "${v#@}", "${v/@}", "${v/1/@}", "${v,@}", "${v:@}", "${v:0:@}", "${a[@]}", "$((@))", "$[@]", "a[@]", "+(@)", "(@)",
    "$(: @)", "`: @`", "<(: @)", "{@,}", "$(: <<F\n@\nF\n)", "\\@", "$@", "#@", "}@", ")@", "'@", "\"@", "@'", "@\"",
];
#[rustfmt::skip]
const CALLS: &[&str] = &[
    "$(p1_)", "$(p1_)", "`p1_`", "<(p1_)", "\\$(p1_)", "\\`p1_\\`", "$\\(p1_)", "\"$\"(p1_)", "'$'(p1_)", "$\\\n(p1_)",
    "$'\\x24(p1_)'", "$'\\x60p1_\\x60'", "$'\\x3c(p1_)'", "$'\\x27'$(p1_)$'\\x27'", ";p1_;", "\np1_\n", "`: \\\";p1_;\\\"`",
];

pub struct Generator {
    random: Rng,
    commands: usize,
    compounds: bool,
}

impl Generator {
    pub fn new(seed: u64, compounds: bool) -> Self {
        Self { random: Rng::with_seed(seed), commands: 0, compounds }
    }

    /// How many logging functions the text needs.
    pub fn commands(&self) -> usize {
        self.commands
    }

    /// A script, which half of the time has had characters put in or taken out.
    pub fn script(&mut self) -> String {
        let mut text = String::new();
        let depth = self.random.usize(2..6);
        self.expand("L", depth, &mut text);
        for _ in 0..self.pick(&[0, 0, 0, 1, 1, 2]) {
            let offsets: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
            let offset = self.pick(&offsets);
            if self.random.u8(..4) == 0 {
                text.remove(offset);
            } else {
                text.insert_str(offset, self.pick(DAMAGE));
            }
        }
        text
    }

    /// One call inside several layers of quotes and expansions.
    pub fn nest(&mut self) -> String {
        self.commands = 1;
        let mut text = self.pick(CALLS).to_owned();
        for _ in 0..self.random.usize(1..5) {
            text = self.pick(WRAPPERS).replace('@', &text);
        }
        self.pick(PLACES).replace('@', &text)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn expand(&mut self, template: &str, depth: usize, text: &mut String) {
        for symbol in template.chars() {
            let choices = match symbol {
                'C' => {
                    self.commands += 1;
                    text.push_str(&format!("p{}_", self.commands));
                    &["", " W"]
                }
                'L' if depth == 0 => &["C"][..],
                'W' | 'T' if depth == 0 => &["x", "$(C)"],
                'L' if self.compounds && self.random.u8(..3) == 0 => COMPOUNDS,
                'L' => LISTS,
                'W' => WORDS,
                'T' => TEXTS,
                _ => {
                    text.push(symbol);
                    continue;
                }
            };
            if symbol != 'C' || depth > 0 {
                let choice = self.pick(choices);
                self.expand(choice, depth.saturating_sub(1), text);
            }
        }
    }
}
