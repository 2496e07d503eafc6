"""The five agents, each in a scratch home and in namespaces that hold only it and the scripted model."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from model import PORT

Json = dict[str, Any]
BINARIES = Path(os.environ["PLANLINT_BINARIES"])
MODULES = Path(os.environ["PLANLINT_AGENTS"]) / "node_modules"
ADDRESS = f"http://127.0.0.1:{PORT}"
# These only note their call, and are also bound over any real program of the same name.
STAND_INS = ["apt-get", "kubectl", "mkfs.ext4", "pip", "npm", "make", "deploy"]
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SECONDS = 240


class Host:
    name: str
    variables: dict[str, str]

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.home, self.project, self.bin = (self.root / folder for folder in ("home", "project", "bin"))
        self.log = self.project / "calls.log"
        self.options: list[str] = []
        self.write(self.home / ".profile", f"PATH={self.bin}:$PATH\n")
        for program in STAND_INS:
            self.stand_in(self.bin / program, program)
        (self.bin / "planlint").symlink_to(BINARIES / "planlint")
        (self.bin / "node").symlink_to(shutil.which("node") or "node")
        subprocess.run(["git", "init", "--quiet", self.project], env=self.environment(), check=True)
        self.configure()

    def configure(self) -> None:
        """Writes the settings that it needs to run unattended against the scripted model."""

    def argv(self) -> list[str]:
        raise NotImplementedError

    def shell(self, command: str) -> Json:
        raise NotImplementedError

    def write_file(self, path: Path, text: str) -> Json:
        raise NotImplementedError

    def forbid(self, *words: str) -> None:
        """Adds a deny rule of the user's own, for commands that start with `words`."""
        raise NotImplementedError

    def allow_only(self, *programs: str) -> None:
        """Puts allow rules of the user's own in the place of leave to run anything."""
        raise NotImplementedError

    def trust_hook(self) -> None:
        """Does what the user must before the agent calls a new hook."""

    def write(self, path: Path, text: str, mode: int = 0o644) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)

    def stand_in(self, path: Path, label: str, then: str = "") -> None:
        note = f'echo "{label} $* [${{PWD##*/}}${{APP_ENV:+ $APP_ENV}}]" >> {self.log}'
        self.write(path, f"#!/bin/sh\n{note}\n{then}\n", 0o755)

    def calls(self) -> list[str]:
        return self.log.read_text().splitlines() if self.log.exists() else []

    def environment(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": f"{self.bin}:/usr/bin:/bin", "SHELL": "/bin/bash", **self.variables}

    def planlint(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        argv = [str(self.bin / "planlint"), *arguments]
        return subprocess.run(argv, cwd=self.project, env=self.environment(), capture_output=True, text=True)

    def run(self, calls: list[Json]) -> list[str]:
        """Has the model make `calls`, and gives what it was told after each."""
        told, job = self.root / "told.json", self.root / "job.json"
        job.write_text(json.dumps({"argv": self.argv(), "calls": calls, "told": str(told), "seconds": SECONDS}))
        setup = [[shutil.which("ip", path=SYSTEM_PATH) or "ip", "link", "set", "lo", "up"]]
        for program in STAND_INS:
            if real := shutil.which(program, path=SYSTEM_PATH):
                setup.append(["mount", "--bind", str(self.bin / program), real])
        setup.append(["exec", sys.executable, "-B", str(Path(__file__).with_name("model.py")), str(job)])
        isolation = ["--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
        isolation += [] if os.geteuid() == 0 else ["--map-root-user"]
        argv = ["unshare", *isolation, "sh", "-c", " && ".join(map(shlex.join, setup))]
        ran = subprocess.run(argv, cwd=self.project, env=self.environment(), capture_output=True, text=True)
        results: list[str] = json.loads(told.read_text()) if told.exists() else []
        assert (len(results), ran.returncode) == (len(calls), 0), f"{self.name}: {results}\n{ran.stdout}\n{ran.stderr}"
        return results


def installed(pattern: str) -> str:
    return str(next(MODULES.glob(pattern)))


class Claude(Host):
    name = "claude"
    variables = {
        "ANTHROPIC_BASE_URL": ADDRESS,
        "ANTHROPIC_AUTH_TOKEN": "dummy",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def argv(self) -> list[str]:
        program = installed("@anthropic-ai/claude-code-linux-*/claude")
        allowed = [] if "--allowedTools" in self.options else ["--allowedTools", "Bash", "Write"]
        return [program, "-p", "go", "--permission-mode", "manual", *allowed, *self.options]

    def shell(self, command: str) -> Json:
        return {"tool": "Bash", "input": {"command": command}}

    def write_file(self, path: Path, text: str) -> Json:
        return {"tool": "Write", "input": {"file_path": str(path), "content": text}}

    def forbid(self, *words: str) -> None:
        self.options += ["--disallowedTools", f"Bash({' '.join(words)}:*)"]

    def allow_only(self, *programs: str) -> None:
        self.options += ["--allowedTools", *(f"Bash({program}:*)" for program in programs)]


class Codex(Host):
    name = "codex"
    variables = {"MOCK_KEY": "dummy"}

    def configure(self) -> None:
        settings = f"""
            model = "gpt-5.5"
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{ daemon_auto_start = false, daemon_updates = false, apps = false, plugins = false }}
            [model_providers.mock]
            name = "mock"
            base_url = "{ADDRESS}/v1"
            env_key = "MOCK_KEY"
            wire_api = "responses"
        """
        self.write(self.home / ".codex/config.toml", settings)

    def trust_hook(self) -> None:
        """Writes what `/hooks` would. If the hash were wrong, Codex would skip the hook."""
        path = self.home / ".codex/hooks.json"
        with (self.home / ".codex/config.toml").open("a") as settings:
            for event, [entry] in json.loads(path.read_text())["hooks"].items():
                name = {"PreToolUse": "pre_tool_use", "PostToolUse": "post_tool_use"}[event]
                identity = {**entry, "event_name": name, "hooks": [{**entry["hooks"][0], "async": False}]}
                digest = hashlib.sha256(json.dumps(identity, sort_keys=True, separators=(",", ":")).encode())
                settings.write(f'\n[hooks.state."{path}:{name}:0:0"]\ntrusted_hash = "sha256:{digest.hexdigest()}"\n')

    def argv(self) -> list[str]:
        program = installed("@openai/codex-linux-*/vendor/*/bin/codex")
        return [program, "exec", "-s", "workspace-write", *self.options, "go"]

    def shell(self, command: str) -> Json:
        return {"tool": "exec_command", "input": {"cmd": command}}

    def write_file(self, path: Path, text: str) -> Json:
        return {"tool": "apply_patch", "input": f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"}

    def forbid(self, *words: str) -> None:
        rule = f'prefix_rule(pattern = {json.dumps(words)}, decision = "forbidden")\n'
        self.write(self.home / f".codex/rules/{'-'.join(words)}.rules", rule)


class Gemini(Host):
    name = "gemini"
    variables = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": ADDRESS, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def configure(self) -> None:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        self.write(self.home / ".gemini/settings.json", json.dumps(settings))

    def argv(self) -> list[str]:
        allowed = [] if "--allowed-tools" in self.options else ["--yolo"]
        program = installed("@google/gemini-cli/bundle/gemini.js")
        return ["node", program, "-m", "gemini-2.5-flash", *allowed, *self.options, "-p", "go"]

    def shell(self, command: str) -> Json:
        return {"tool": "run_shell_command", "input": {"command": command}}

    def write_file(self, path: Path, text: str) -> Json:
        return {"tool": "write_file", "input": {"file_path": str(path), "content": text}}

    def forbid(self, *words: str) -> None:
        rule = f'toolName = "run_shell_command"\ncommandPrefix = "{" ".join(words)}"\ndecision = "deny"\npriority = 900'
        self.write(self.home / f".gemini/policies/{'-'.join(words)}.toml", f"[[rule]]\n{rule}\n")

    def allow_only(self, *programs: str) -> None:
        self.options += ["--allowed-tools", ",".join(f"run_shell_command({program})" for program in programs)]


class Copilot(Host):
    name = "copilot"
    variables = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{ADDRESS}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "gpt-4.1",
        # It unpacks itself there, which takes longer than a run.
        "XDG_CACHE_HOME": str(MODULES.with_name("cache")),
    }

    def argv(self) -> list[str]:
        allowed = [] if "--allow-tool" in self.options else ["--allow-all"]
        return [installed("@github/copilot-linux-*/copilot"), *allowed, *self.options, "-p", "go"]

    def shell(self, command: str) -> Json:
        return {"tool": "bash", "input": {"command": command, "description": "A step"}}

    def write_file(self, path: Path, text: str) -> Json:
        return {"tool": "create", "input": {"path": str(path), "file_text": text}}

    def forbid(self, *words: str) -> None:
        self.options += ["--deny-tool", f"shell({' '.join(words)}:*)"]

    def allow_only(self, *programs: str) -> None:
        self.options += ["--allow-tool", *(f"shell({program}:*)" for program in programs)]


class OpenCode(Host):
    name = "opencode"
    variables = {
        f"OPENCODE_DISABLE_{feature}": "1"
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    }

    def configure(self) -> None:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{ADDRESS}/v1", "apiKey": "dummy"},
            "models": {"m": {}},
        }
        self.rules = {"*": "allow"}
        self.settings = {"provider": {"mock": provider}, "model": "mock/m", "share": "disabled", "snapshot": False}
        # Before it loads a plug-in it installs its package of types, unless the lock file lists that.
        folder = self.home / ".config/opencode"
        (folder / "node_modules").mkdir(parents=True)
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self.write(folder / "package-lock.json", json.dumps(lock))

    def argv(self) -> list[str]:
        settings = {**self.settings, "permission": {"bash": self.rules}}
        self.write(self.home / ".config/opencode/opencode.json", json.dumps(settings))
        return [installed("opencode-linux-*/bin/opencode"), "run", *self.options, "go"]

    def shell(self, command: str) -> Json:
        return {"tool": "bash", "input": {"command": command, "description": "A step"}}

    def write_file(self, path: Path, text: str) -> Json:
        return {"tool": "write", "input": {"filePath": str(path), "content": text}}

    def forbid(self, *words: str) -> None:
        self.rules[f"{' '.join(words)} *"] = "deny"

    def allow_only(self, *programs: str) -> None:
        self.rules = {"*": "deny", **{f"{program} *": "allow" for program in programs}}


HOSTS = [Claude, Codex, Gemini, Copilot, OpenCode]
