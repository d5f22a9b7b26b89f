//! Holds requests and replies to the providers' OpenAPI files, when `RALPHY_SPECS` names their folder.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::{Value, json};

use super::server::{Reply, Request};

pub fn folder() -> Option<PathBuf> {
    std::env::var_os("RALPHY_SPECS").map(PathBuf::from)
}

static SPECS: LazyLock<Option<[Value; 2]>> = LazyLock::new(|| {
    let folder = folder()?;
    Some(["openrouter", "elevenlabs"].map(|name| {
        let mut spec =
            serde_json::from_slice(&std::fs::read(folder.join(format!("{name}.openapi.json"))).unwrap()).unwrap();
        modernise(&mut spec);
        spec
    }))
});

/// OpenRouter's file says 3.1 and still has 3.0's `"exclusiveMinimum": true`.
fn modernise(value: &mut Value) {
    if value.get("exclusiveMinimum") == Some(&json!(true)) {
        value["exclusiveMinimum"] = value["minimum"].clone();
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(modernise),
        Value::Array(items) => items.iter_mut().for_each(modernise),
        _ => {}
    }
}

static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);

fn validate(spec: &Value, schema: &Value, value: &Value) -> Result<(), String> {
    let build = || {
        Arc::new(jsonschema::validator_for(&json!({ "allOf": [schema], "components": spec["components"] })).unwrap())
    };
    let validator =
        VALIDATORS.lock().unwrap().entry(format!("{}{schema}", spec["info"]["title"])).or_insert_with(build).clone();
    validator.validate(value).map_err(|error| format!("{}: {:.300}", error.instance_path(), error.to_string()))
}

/// The spec and the operation. None when there is no spec to hold the request to.
fn operation(request: &Request) -> Option<(&'static Value, Result<&'static Value, String>)> {
    let [openrouter, elevenlabs] = SPECS.as_ref()?;
    let (spec, path) = match request.path.strip_prefix("/api/v1") {
        Some(path) => (openrouter, path),
        None if request.path.starts_with("/v") => (elevenlabs, request.path.as_str()),
        None => return None,
    };
    let fits = |template: &str| {
        template.split('/').count() == path.split('/').count()
            && template.split('/').zip(path.split('/')).all(|(a, b)| a == b || a.starts_with('{'))
    };
    let paths = spec["paths"].as_object()?.iter().filter(|(template, _)| fits(template));
    let found = paths
        .min_by_key(|(template, _)| template.matches('{').count())
        .and_then(|(_, methods)| methods.get(request.method.to_lowercase()));
    Some((spec, found.ok_or("there is no such operation".into())))
}

pub fn check_request(request: &Request) -> Result<(), String> {
    let Some((spec, operation)) = operation(request) else { return Ok(()) };
    let operation = operation?;
    for (name, value) in request.query.split('&').filter_map(|pair| pair.split_once('=')) {
        let parameter =
            operation["parameters"].as_array().into_iter().flatten().find(|parameter| parameter["name"] == name);
        validate(
            spec,
            &parameter.ok_or(format!("no parameter {name}"))?["schema"],
            &serde_json::from_str(value).unwrap_or(value.into()),
        )?;
    }
    if request.method != "POST" {
        return Ok(());
    }
    let kind = request.headers["content-type"].split(';').next().unwrap();
    let schema = operation["requestBody"]["content"].get(kind).ok_or(format!("it takes no {kind}"))?;
    let schema =
        schema["schema"]["$ref"].as_str().and_then(|link| spec.pointer(&link[1..])).unwrap_or(&schema["schema"]);
    let mut body = request.json();
    for (name, content) in request.parts() {
        let text = String::from_utf8(content).unwrap_or("binary".into());
        let value = text.parse::<bool>().map_or(json!(text), Value::from);
        body[&name] = if schema["properties"][&name]["type"] == "array" { json!([value]) } else { value };
    }
    // The specs allow unknown fields, which would let a misspelt option through.
    match body.as_object().into_iter().flatten().find(|(name, _)| schema["properties"].get(name).is_none()) {
        Some((name, _)) => Err(format!("no field {name}")),
        None => validate(spec, schema, &body),
    }
}

pub fn check_reply(request: &Request, reply: &Reply) -> Result<(), String> {
    let Some((spec, Ok(operation))) = operation(request).filter(|_| reply.status < 300) else { return Ok(()) };
    let described =
        operation["responses"].get(reply.status.to_string()).ok_or(format!("it never answers {}", reply.status))?;
    match serde_json::from_slice(&reply.body) {
        Ok(body) => validate(
            spec,
            described["content"]["application/json"].get("schema").ok_or("it never answers JSON")?,
            &body,
        ),
        Err(_) => described["content"]
            .as_object()
            .into_iter()
            .flatten()
            .find(|(kind, _)| !kind.contains("json"))
            .map(drop)
            .ok_or("it answers only JSON".into()),
    }
}
