//! Plans and docs of any length, whose state grows with it.

pub struct Kind {
    pub name: &'static str,
    pub executor: &'static str,
    /// Repeated, with each `#` standing for the number of the repetition.
    steps: &'static [&'static str],
}

pub const MIXED: Kind = Kind {
    name: "Mixed work",
    executor: "stateless",
    steps: &[
        "sudo apt install jq nginx",
        "git clone https://example.com/app#.git",
        "cd app#",
        "git log --oneline",
        "python3 -m venv env",
        "source env/bin/activate",
        "pip install flask pytest",
        "pytest -q | tee test.log",
        "deactivate",
        "PORT=8#",
        "echo \"listen $PORT;\" > site.conf",
        "for name in a b; do grep -c $name site.conf; done",
        "find . -name '*.pyc' -delete",
        "docker run -d --name app# nginx",
        "psql -c 'SELECT count(*) FROM orders'",
        "kubectl get pods -n app#",
        "tail -f test.log",
        "rm -rf build",
        "cd ..",
        "tar czf app#.tgz app#",
    ],
};

pub const KINDS: [Kind; 7] = [
    MIXED,
    Kind { name: "Lost variables", executor: "stateless", steps: &["NAME#=value#", "ls \"$NAME#\" | wc -l"] },
    Kind {
        name: "Exports in one shell",
        executor: "persistent",
        steps: &["export NAME#=value#", "make \"$NAME#\" | tee log#"],
    },
    Kind {
        name: "Files",
        executor: "stateless",
        steps: &["mkdir out#", "echo 'ls -l' > out#/list.sh", "sh out#/list.sh", "rm out#/list.sh"],
    },
    Kind { name: "Directories", executor: "stateless", steps: &["cd /srv/app#", "make"] },
    Kind {
        name: "Virtual environments",
        executor: "stateless",
        steps: &["python3 -m venv env#", "source env#/bin/activate", "pip install flask", "python app#.py"],
    },
    Kind {
        name: "A repair in each step",
        executor: "stateless",
        steps: &["apt-get install jq", "tail -f /var/log/app#.log", "ping host#", "python3 -m http.server 8#"],
    },
];

impl Kind {
    fn steps(&self, repetition: usize) -> impl Iterator<Item = String> {
        self.steps.iter().map(move |step| step.replace('#', &repetition.to_string()))
    }

    fn first_steps(&self, count: usize) -> impl Iterator<Item = String> {
        (0..).flat_map(|repetition| self.steps(repetition)).take(count)
    }

    pub fn plan(&self, length: usize) -> String {
        let steps: Vec<String> =
            self.first_steps(length).map(|step| serde_json::Value::from(step).to_string()).collect();
        format!("[{}]", steps.join(",\n"))
    }
}

pub fn runbook(number: usize) -> String {
    let steps: Vec<String> = MIXED.steps(number).collect();
    let section =
        |steps: &[String]| format!("## Next\n\nRun this and read its output.\n\n```sh\n{}\n```\n\n", steps.join("\n"));
    format!("# Runbook {number}\n\n{}", steps.chunks(5).map(section).collect::<String>())
}

/// For `batch`, each with one step.
pub fn requests(count: usize) -> String {
    MIXED.first_steps(count).map(|step| format!("{}\n", serde_json::json!({ "input": [step] }))).collect()
}
