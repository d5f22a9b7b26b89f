use crate::support::*;

/// Model, options, and the dollars that its price list comes to. Worked out from the units alone.
const VIDEO_PRICES: &[(&str, &str, Option<f64>)] = &[
    ("alibaba/happyhorse-1.0", "5 --resolution 1080p", Some(0.847)),
    ("alibaba/happyhorse-1.1", "5", Some(0.494)),
    ("alibaba/wan-2.6", "5", Some(0.40)),
    ("alibaba/wan-2.6", "5 --first-frame a.png --resolution 1080p", Some(0.75)),
    ("alibaba/wan-2.7", "5", Some(0.50)),
    ("black-forest-labs/flux-3-video", "5", Some(0.85)),
    ("black-forest-labs/flux-3-video", "5 --resolution 1080p", Some(1.45)),
    ("black-forest-labs/flux-video-upscale", "5", None),
    ("bytedance/seedance-1-5-pro", "5", Some(0.1296)),
    ("bytedance/seedance-1-5-pro", "5 --audio", Some(0.2592)),
    ("bytedance/seedance-2.0", "5", Some(0.756)),
    ("bytedance/seedance-2.0", "5 --resolution 1080p", Some(1.8711)),
    ("bytedance/seedance-2.0", "5 --resolution 4K", Some(3.888)),
    ("bytedance/seedance-2.0-fast", "5", Some(0.4536)),
    ("bytedance/seedance-2.0-mini", "5 --resolution 480p", Some(0.16813125)),
    ("bytedance/seedance-2.5", "5", Some(1.1556)),
    ("bytedance/seedance-2.5", "5 --aspect 1:1", Some(1.1556)),
    ("google/veo-3.1", "8 --audio", Some(3.20)),
    ("google/veo-3.1", "8 --resolution 4k", Some(3.20)),
    ("google/veo-3.1-fast", "4", Some(0.32)),
    ("google/veo-3.1-fast", "4 --audio --resolution 1080p", Some(0.48)),
    ("google/veo-3.1-lite", "5", Some(0.18)),
    ("google/veo-3.1-lite", "8 --audio --resolution 1080p", Some(0.64)),
    ("kwaivgi/kling-v3.0-pro", "5 --audio", Some(0.84)),
    ("kwaivgi/kling-v3.0-std", "5 --first-frame a.png", Some(0.42)),
    ("kwaivgi/kling-v3.0-std", "5 --audio", Some(0.63)),
    ("kwaivgi/kling-video-o1", "6", Some(1.12)),
    ("minimax/hailuo-2.3", "6 --aspect 16:9", Some(0.4902)),
    ("minimax/hailuo-3", "5", Some(0.65)),
    ("openai/sora-2-pro", "8 --resolution 1080p", Some(4.00)),
    ("runway/aleph-2", "1", Some(0.56)),
    ("runway/aleph-2", "5", Some(1.40)),
    ("runway/gen-4.5", "5", Some(0.60)),
    ("x-ai/grok-imagine-video", "5 --first-frame a.png", Some(0.352)),
    ("x-ai/grok-imagine-video-1.5", "5 --resolution 1080p", Some(1.25)),
];

fn assert_video_prices(studio: &Studio) {
    std::fs::write(studio.dir.join("a.png"), media::pattern(90, 160, 1)).unwrap();
    for (model, options, usd) in VIDEO_PRICES {
        let quote =
            studio.ok(&format!("generate video p --slot c --prompt x --dry-run --model {model} --duration {options}"));
        assert_eq!(
            (&quote["estimate_usd"], quote["price"] == "unknown"),
            (&json!(usd), usd.is_none()),
            "{model} {options}"
        );
    }
}

fn serve_catalogue(providers: &Providers, videos: Value, others: Value) {
    providers.next("/videos/models", Reply::json(200, videos));
    let takes = json!({ "resolution": { "type": "enum", "values": ["1K", "2K"] } });
    providers.next(
        "/images/models",
        Reply::json(200, json!({ "data": [{ "id": "maker/painter", "supported_parameters": takes }] })),
    );
    let pricing = [("1k", 0.03), ("2k", 0.06)].map(
        |(variant, usd)| json!({ "billable": "output_image", "unit": "image", "variant": variant, "cost_usd": usd }),
    );
    providers.next("/painter/endpoints", Reply::json(200, json!({ "endpoints": [{ "pricing": pricing }] })));
    providers.next("/api/v1/models", Reply::json(200, others));
    providers.next(
        "/v1/models",
        Reply::json(
            200,
            json!([{ "model_id": "eleven_v3", "can_do_text_to_speech": true, "maximum_text_length_per_request": 8 }]),
        ),
    );
}

#[test]
fn the_built_in_catalogue_prices_every_video_model() {
    assert_video_prices(&Studio::online().0);
}

#[test]
fn the_recorded_catalogue_gives_the_same_prices() {
    let Some(folder) = providers::specs_folder() else { return };
    let recorded = |name: &str| {
        serde_json::from_slice::<Value>(&std::fs::read(folder.join("samples").join(name)).unwrap()).unwrap()
    };
    let ((studio, providers), videos) = (Studio::online(), recorded("openrouter-videos-models.json"));
    assert!(list(&videos["data"]).iter().all(|model| VIDEO_PRICES.iter().any(|(id, ..)| model["id"] == *id)));
    serve_catalogue(&providers, videos, recorded("openrouter-models.json"));
    studio.ok("models refresh");
    assert_video_prices(&studio);
    assert_eq!(
        studio.ok("generate text --prompt hiya --max-tokens 100 --dry-run --model anthropic/claude-haiku-4.5")["estimate_usd"],
        0.000501
    );
}

#[test]
fn a_refresh_changes_the_estimate_and_the_limits_and_keeps_aliases() {
    let (studio, providers) = Studio::online();
    let video = |id: &str, skus: Value| json!({ "id": id, "supported_durations": [10, -1, 5], "supported_resolutions": ["720p"], "pricing_skus": skus });
    let videos = [
        video("kwaivgi/kling-v3.0-std", json!({ "duration_seconds": "0.2" })),
        video("google/veo-3.1", json!({ "duration_seconds": "0.1", "per_wish": "1" })),
    ];
    let zero = json!({ "id": "maker/zero", "architecture": { "output_modalities": ["text"] }, "pricing": { "prompt": "0", "completion": "0" } });
    serve_catalogue(&providers, json!({ "data": videos }), json!({ "data": [zero] }));
    assert_eq!(column(&studio.ok("models refresh")["refreshed"], "models"), json!([4, 1]));
    let quote = |line: &str| {
        studio.ok(&format!("generate {line} --project p --slot s --prompt x --dry-run"))["estimate_usd"].clone()
    };
    assert_eq!(quote("video --model kling --duration 3"), 1.0);
    assert_eq!(quote("image --model maker/painter"), 0.06);
    assert_eq!([quote("video --model veo --duration 5"), quote("text --model maker/zero")], [Value::Null, Value::Null]);
    studio.run("generate voiceover p --slot v --voice v1 --model eleven_v3 --text 'nine long'").fails(2, "over_limit");
    assert_eq!(studio.ok("models show kling")["price"]["duration_seconds"], "0.2");
}

#[test]
fn the_default_of_a_kind_can_be_changed() {
    let (studio, _providers) = Studio::online();
    studio.ok("config set models.video veo-lite");
    let listed = studio.ok("models list --kind video");
    let defaults: Vec<_> =
        list(&listed["models"]).iter().filter(|model| model["default"] == true).map(|model| &model["price"]).collect();
    assert_eq!(defaults, ["$0.03/s at 720p, $0.05 with sound"]);
    studio.run("config set models.video seedream").fails(2, "wrong_model");
    assert_eq!(studio.ok("config set models.video ''")["value"], "kwaivgi/kling-v3.0-std");
}
