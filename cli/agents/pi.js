// Pi has no permissions of its own. Ralphy puts `rules` above this text.
import path from "node:path";

// One call of `ralphy`: quotes may hold anything that the shell will not expand.
const PLAIN_CALL = /^\s*ralphy(?=\s|$)(?:[^;&|<>`$()\n'"\\]|'[^']*'|"(?:[^"`$\\]|\\.)*"|\\.)*$/;

function permitted({ toolName, input }) {
  if (rules.bypass || rules.allowed.includes(toolName) || toolName.startsWith("mcp__ralphy__")) return true;
  if (toolName === "bash") return PLAIN_CALL.test(input.command.trim());
  if (!["read", "grep", "find", "ls", "edit", "write"].includes(toolName)) return false;
  const given = input.path ?? ".";
  const target = path.resolve(given) + path.sep;
  // Pi expands a leading ~, @ or file: itself.
  return !/^(?:[~@]|file:)/.test(given) && rules.folders.some((folder) => target.startsWith(folder + path.sep));
}

export default function (pi) {
  pi.registerMcpServer("ralphy", rules.server);
  pi.on("tool_call", (call) => {
    if (!permitted(call)) return { block: true, reason: "Only plain `ralphy` commands and this folder's files are allowed." };
  });
}
