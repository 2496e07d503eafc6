// Written by `planlint hook install opencode`, which replaces any change below the settings.
const settings: Settings = {};
// End of the settings.

import { spawn } from "node:child_process";

type Hook = { matcher: string; command: string; timeout: number };
type Settings = { hooks?: Record<string, Hook[]> };
type Call = { tool: string; sessionID: string; callID: string };
type Arguments = Record<string, unknown>;
type Answer = { decision?: string; reason?: string; args?: Arguments; note?: string };
type Config = { permission?: unknown; agent?: Record<string, { permission?: unknown } | undefined> };

// Every failure is thrown, which keeps the tool from running.
function ask(hook: Hook, payload: object): Promise<Answer> {
  return new Promise<string>((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", hook.command]);
    const output: Buffer[] = [];
    const errors: Buffer[] = [];
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      reject(new Error("planlint: the check did not finish in time, so the command is blocked"));
    }, hook.timeout * 1000);
    child.stdout.on("data", (bytes: Buffer) => output.push(bytes));
    child.stderr.on("data", (bytes: Buffer) => errors.push(bytes));
    child.on("error", reject);
    child.on("close", (status) => {
      clearTimeout(timer);
      if (status === 0) resolve(Buffer.concat(output).toString());
      else reject(new Error(Buffer.concat(errors).toString() || "planlint: the command was not checked"));
    });
    // If the hook ends without reading, its status says why.
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  }).then((text) => JSON.parse(text) as Answer);
}

export const Planlint = async ({ directory }: { directory: string }) => {
  const notes = new Map<string, string>();
  let config: Config = {};

  async function tell(event: string, call: Call, args: Arguments, response?: object): Promise<Answer> {
    const hook = settings.hooks?.[event]?.find(({ matcher }) => matcher.split("|").includes(call.tool));
    if (!hook) return {};
    return ask(hook, {
      hook_event_name: event,
      session_id: call.sessionID,
      tool_use_id: call.callID,
      cwd: directory,
      tool_name: call.tool,
      tool_input: args,
      tool_response: response,
      permissions: [config, ...Object.values(config.agent ?? {})].map((scope) => scope?.permission),
    });
  }

  return {
    config: async (loaded: Config) => {
      config = loaded;
    },
    "tool.execute.before": async (call: Call, { args }: { args: Arguments }) => {
      const answer = await tell("PreToolUse", call, args);
      if (answer.decision) throw new Error(answer.reason);
      Object.assign(args, answer.args);
      if (answer.note) notes.set(call.callID, answer.note);
    },
    "tool.execute.after": async (call: Call & { args: Arguments }, result: { output: string; metadata?: Arguments }) => {
      const note = notes.get(call.callID);
      notes.delete(call.callID);
      if (note) result.output += `\n\n${note}`;
      // The tool has run, so there is nothing left to block.
      await tell("PostToolUse", call, call.args, { exit: result.metadata?.exit }).catch(() => {});
    },
  };
};
