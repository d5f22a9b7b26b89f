//! What each agent needs beyond plain flags: its permissions, Ralphy's MCP server, and a custom endpoint.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::launch::{Launch, Setting, merge};

/// Holds the key of a custom endpoint, for agents that let us name the variable.
pub const KEY: &str = "AGENT_API_KEY";
pub const USAGE_FILE: &str = "usage.json";
/// Agents' own limits on one call are shorter than a `make`.
const CALL_LIMIT_S: u32 = 600;

fn others<'a>(setting: &'a Setting) -> impl Iterator<Item = Cow<'a, str>> {
    setting.others.iter().map(|dir| dir.to_string_lossy())
}

/// The base URL and the model, which is always given with one.
fn endpoint<'a>(setting: &Setting<'a>) -> Option<(&'a String, &'a String)> {
    setting.profile.base_url.as_ref().zip(setting.profile.model.as_ref())
}

/// For agents that want `provider/model`.
fn qualified_model(setting: &Setting) -> Option<String> {
    endpoint(setting).map(|(_, model)| format!("custom/{model}")).or(setting.profile.model.clone())
}

pub fn claude(launch: &mut Launch, setting: &Setting) {
    let profile = setting.profile;
    let mut allow = ["Bash(ralphy *)", "Edit(./**)", "Skill", "mcp__ralphy"].map(String::from).to_vec();
    allow.extend(others(setting).map(|dir| format!("Edit(/{dir}/**)")).chain(profile.allow_tools.iter().cloned()));
    let deny = [&[format!("Read(/{})", setting.config.display())], &profile.deny_tools[..]].concat();
    let settings =
        json!({ "permissions": { "allow": allow, "deny": deny }, "skipDangerousModePermissionPrompt": true });
    launch.each("--add-dir {}", others(setting));
    launch.file("--settings {}", setting.folder.join("settings.json"), settings);
    launch.file("--mcp-config {} --strict-mcp-config", setting.folder.join("mcp.json"), setting.servers(json!({})));
    if let Some(system) = &profile.system {
        launch.file("--append-system-prompt-file {}", setting.folder.join("system.md"), system);
    }
    launch.set("BASH_DEFAULT_TIMEOUT_MS", CALL_LIMIT_S * 1000);
    profile.base_url.iter().for_each(|url| launch.set("ANTHROPIC_BASE_URL", url));
}

pub fn codex(launch: &mut Launch, setting: &Setting) {
    let mut settings = vec![
        // A login shell would reset PATH, and lose `ralphy`.
        ("allow_login_shell", json!(false)),
        ("shell_environment_policy.ignore_default_excludes", json!(false)),
        ("mcp_servers.ralphy.command", json!(setting.ralphy)),
        ("mcp_servers.ralphy.args", json!(["mcp"])),
        ("mcp_servers.ralphy.env_vars", setting.ties.keys().cloned().collect()),
        ("mcp_servers.ralphy.default_tools_approval_mode", json!("approve")),
        ("mcp_servers.ralphy.tool_timeout_sec", json!(CALL_LIMIT_S)),
    ];
    settings.extend(setting.profile.system.iter().map(|system| ("developer_instructions", json!(system))));
    settings.extend(endpoint(setting).into_iter().flat_map(|(url, _)| {
        [
            ("model_provider", json!("custom")),
            ("model_providers.custom.name", json!("custom")),
            ("model_providers.custom.base_url", json!(url)),
            ("model_providers.custom.env_key", json!(KEY)),
        ]
    }));
    // These JSON values are TOML too.
    launch.each("-c {}", settings.iter().map(|(name, value)| format!("{name}={value}")));
    let trust = format!("projects={{{}={{trust_level=\"trusted\"}}}}", json!(setting.dir));
    launch.each("-c {}", setting.interactive.then_some(trust));
    // `ralphy` runs inside Codex's sandbox, and writes to the workspace.
    launch.each("--add-dir {}", (!setting.profile.bypass).then(|| setting.workspace.to_string_lossy()));
}

pub fn gemini(launch: &mut Launch, setting: &Setting) {
    let profile = setting.profile;
    let rule = |tool: &str, decision: &str, priority: u32| {
        format!("[[rule]]\ntoolName = {}\ndecision = \"{decision}\"\npriority = {priority}\n", json!(tool))
    };
    let web = ["web_fetch", "google_web_search"].into_iter().filter(|_| !profile.bypass);
    let rules = [rule("run_shell_command", "allow", 100) + "commandPrefix = \"ralphy\"\n"]
        .into_iter()
        .chain([rule("activate_skill", "allow", 100)])
        .chain(web.map(|tool| rule(tool, "deny", 100)))
        .chain(profile.allow_tools.iter().map(|tool| rule(tool, "allow", 200)))
        .chain(profile.deny_tools.iter().map(|tool| rule(tool, "deny", 300)));
    launch.file("--policy {}", setting.folder.join("policy.toml"), rules.collect::<String>());
    launch.each("--include-directories {}", others(setting));
    launch.set("GEMINI_CLI_TRUST_WORKSPACE", true);
    let mut settings = setting.servers(json!({ "trust": true }));
    if let Some(url) = &profile.base_url {
        launch.set("GOOGLE_GEMINI_BASE_URL", url);
        settings["security"] = json!({ "auth": { "selectedType": "gemini-api-key" } });
    }
    launch.borrowed = Some((setting.dir.join(".gemini/settings.json"), settings));
}

pub fn opencode(launch: &mut Launch, setting: &Setting) {
    let profile = setting.profile;
    // The last rule that matches wins.
    let mut permission = json!({
        "edit": "allow", "bash": { "*": "deny", "ralphy *": "allow" }, "webfetch": "deny", "websearch": "deny",
        "external_directory": { "*": "deny" },
    });
    others(setting).for_each(|dir| permission["external_directory"][format!("{dir}/*")] = json!("allow"));
    if profile.bypass {
        permission = json!({});
    }
    for (tools, decision) in [(&profile.allow_tools, "allow"), (&profile.deny_tools, "deny")] {
        for tool in tools {
            let rule = match tool.strip_suffix(')').and_then(|tool| tool.split_once('(')) {
                Some((tool, pattern)) => json!({ tool: { pattern: decision } }),
                None => json!({ tool: decision }),
            };
            merge(&mut permission, rule);
        }
    }
    let server = json!({ "type": "local", "command": [setting.ralphy, "mcp"], "timeout": CALL_LIMIT_S * 1000 });
    let mut config = json!({ "permission": permission, "mcp": { "ralphy": server } });
    if let Some((url, model)) = endpoint(setting) {
        let options = json!({ "baseURL": url, "apiKey": format!("{{env:{KEY}}}") });
        config["provider"] =
            json!({ "custom": { "npm": "@ai-sdk/openai-compatible", "options": options, "models": { model: {} } } });
    }
    launch.set("OPENCODE_CONFIG_CONTENT", config);
    launch.each("--model {}", qualified_model(setting));
}

pub fn copilot(launch: &mut Launch, setting: &Setting) {
    launch.each("--allow-tool={}", &setting.profile.allow_tools);
    launch.each("--deny-tool={}", &setting.profile.deny_tools);
    launch.each("--add-dir {}", others(setting));
    launch.each("--usage-output-file {}", [setting.folder.join(USAGE_FILE).to_string_lossy()]);
    let servers = setting.servers(json!({ "tools": ["*"], "timeout": CALL_LIMIT_S * 1000 }));
    launch.file("--additional-mcp-config @{}", setting.folder.join("mcp.json"), servers);
    setting.profile.base_url.iter().for_each(|url| launch.set("COPILOT_PROVIDER_BASE_URL", url));
}

pub fn amp(launch: &mut Launch, setting: &Setting) {
    let profile = setting.profile;
    let rule = |tool: &str, action: &str| json!({ "tool": tool, "action": action });
    let mut rules: Vec<Value> = profile.deny_tools.iter().map(|tool| rule(tool, "reject")).collect();
    rules.extend(profile.allow_tools.iter().map(|tool| rule(tool, "allow")));
    // The first rule that matches wins.
    for (tool, argument) in [("Bash", "cmd"), ("shell_command", "command"), ("async_shell_command", "command")] {
        let on = |pattern, action| json!({ "tool": tool, "matches": { argument: pattern }, "action": action });
        // Its `*` would also match a second command.
        rules.extend(
            [on("/[;&|<>`$\\n]/", "reject"), on("ralphy *", "allow"), rule(tool, "reject")]
                .into_iter()
                .filter(|_| !profile.bypass),
        );
    }
    rules.push(rule(if profile.bypass { "*" } else { "mcp__ralphy__*" }, "allow"));
    launch.file("--settings-file {}", setting.folder.join("settings.json"), json!({ "amp.permissions": rules }));
    launch.file("--mcp-config {}", setting.folder.join("mcp.json"), json!({ "ralphy": setting.server(json!({})) }));
}

pub fn pi(launch: &mut Launch, setting: &Setting) {
    let profile = setting.profile;
    let rules = json!({
        "server": setting.server(json!({ "exposure": "direct" })), "bypass": profile.bypass,
        "allowed": profile.allow_tools, "folders": setting.editable(),
    });
    let extension = format!("const rules = {rules};\n{}", include_str!("pi.js"));
    launch.file("--extension {}", setting.folder.join("ralphy.js"), extension);
    launch.each("--exclude-tools {}", Some(profile.deny_tools.join(",")).filter(|tools| !tools.is_empty()));
    launch.each("--model {}", qualified_model(setting));
    if let Some(system) = &profile.system {
        launch.file("--append-system-prompt {}", setting.folder.join("system.md"), system);
    }
    if let Some((url, model)) = endpoint(setting) {
        // A private profile leaves the user's own untouched. Sessions go in the run's folder, to be resumed.
        let provider = json!({
            "baseUrl": url, "api": "openai-completions", "apiKey": format!("${KEY}"), "models": [{ "id": model }],
        });
        launch.set("PI_CODING_AGENT_DIR", setting.folder.join("pi").display());
        launch.set("PI_CODING_AGENT_SESSION_DIR", setting.run_dir.join("pi-sessions").display());
        launch.file("", setting.folder.join("pi/models.json"), json!({ "providers": { "custom": provider } }));
    }
}

pub fn cursor(launch: &mut Launch, setting: &Setting) {
    launch.add(["--approve-mcps", "acp"]);
    launch.borrowed = Some((setting.dir.join(".cursor/mcp.json"), setting.servers(json!({}))));
}

pub fn nanocoder(launch: &mut Launch, setting: &Setting) {
    // It takes no servers over ACP, and names their tools without the server, so the everyday ones are allowed by name.
    let tools =
        "complete briefing playbook project scenario make status compose generate asset look eval job cost team";
    let tools: Vec<&str> = tools.split(' ').collect();
    let server = setting.server(json!({ "name": "ralphy", "transport": "stdio", "alwaysAllow": tools }));
    launch.set("NANOCODER_MCPSERVERS", json!([server]));
    if let Some((url, model)) = endpoint(setting) {
        let provider = json!({ "name": "custom", "baseUrl": url, "apiKey": format!("${{{KEY}}}"), "models": [model] });
        launch.set("NANOCODER_PROVIDERS", json!([provider]));
        launch.add(["--provider", "custom"]);
    }
}
