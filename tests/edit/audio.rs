use super::{all_near, flashes, packets};
use crate::support::media::*;
use crate::support::*;

#[test]
fn extract_gives_a_clips_sound_in_step_in_each_format() {
    let studio = Studio::new();
    // The sound starts late, as it may in a recording.
    studio.record(
        "-f lavfi -i color=s=64x64:d=2 -itsoffset 0.5 -f lavfi -i sine=880:d=1.5 -af volume=4 -c:a flac late.mkv",
    );
    for format in ["wav", "flac", "mp3", "m4a"] {
        let sound = studio.edit(&format!("audio extract p late.mkv --format {format}"));
        assert!(sound.path.ends_with(format!("late-audio.{format}")) && list(&sound.probe["streams"]).len() == 1);
        all_near(&sound.sound().onsets(), &[0.5], 0.005);
    }
    studio.record("-f lavfi -i color=s=64x64:d=1 mute.mp4");
    says(&studio.run("audio extract p mute.mp4").fails(2, "wrong_kind"), &["mute.mp4", "no sound"]);
    studio.assert_consistent();
}

#[test]
fn trim_and_concat_are_exact_to_the_sample_and_do_not_click() {
    let studio = Studio::new();
    studio.record("-f lavfi -i aevalsrc=0.8*cos(2*PI*100*t):d=3:s=44100 hum.flac");
    let part = studio.edit("audio trim p hum.flac --start 1 --duration 0.755").sound();
    assert!(part.0.len() == 36_240 && part.sharpest_step(0.0..0.755) < 0.015 && part.0[0] == [0.0; 2]);
    says(&studio.run("audio trim p hum.flac --start 5").fails(2, "bad_field"), &["past the end"]);
    let joined = studio.edit("audio concat p hum hum hum").sound();
    assert!(joined.0.len() == 3 * 36_240 && joined.sharpest_step(0.0..2.26) < 0.015);

    studio
        .record("-f lavfi -i \"aevalsrc='0.5*sin(5000*t)*between(t,2,2.2)':d=4:s=22050\" -c:a adpcm_ima_wav memo.wav");
    all_near(&studio.edit("audio trim p memo.wav --start 1.2 --duration 1.5").sound().onsets(), &[0.8], 0.005);

    studio.put("tick.wav", wav(0.52, |time| if time < 0.05 { 0.5 * (time * 6283.0).sin() } else { 0.0 }));
    studio.record("-i tick.wav -ar 44100 -ac 2 tick.mp3");
    let ticks = studio.edit(&format!("audio concat p {}--gap 0.1", "tick.wav tick.mp3 ".repeat(20))).sound().onsets();
    all_near(&ticks, &(0..40).map(|tick| f64::from(tick) * 0.62).collect::<Vec<_>>(), 0.003);
}

#[test]
fn loudnorm_reaches_its_level_under_its_ceiling() {
    let studio = Studio::new();
    studio.record(
        "-f lavfi -i \"aevalsrc='0.015*sin(2*PI*200*t)+0.08*sgn(random(0)-0.5)*lt(mod(t,0.25),0.01)':d=3\" peaky.wav",
    );
    studio.record(&format!("{} clip.mp4", flashes(2.0, "64x64", "30", 22_050)));
    for (arguments, wanted, ceiling) in [
        ("peaky.wav", -14.0, -1.0),
        ("peaky.wav --lufs -23 --true-peak -6", -23.0, -6.0),
        ("clip.mp4 --lufs -20", -20.0, -1.0),
    ] {
        let (lufs, peak) = studio.edit(&format!("audio loudnorm p {arguments}")).loudness();
        assert!((lufs - wanted).abs() <= 0.5 && peak <= ceiling, "{arguments}: {lufs} {peak}");
    }
    assert_eq!(packets(&studio.at("assets/clip.mp4")), packets(&studio.dir.join("clip.mp4")));
    studio.put("hush.wav", wav(1.0, |_| 0.0));
    studio.run("audio loudnorm p hush.wav").fails(2, "silent");
}

#[test]
fn duck_lowers_music_under_the_voice_and_plays_it_to_its_end() {
    let studio = Studio::new();
    studio.put("voice.wav", tone(1.0, 1000.0));
    studio.put("cover.png", flat(64, 64, GREEN));
    let sides = "aevalsrc='0.3*sin(2*PI*220*t)|0.3*sin(2*PI*330*t)':d=3:s=44100";
    studio.record(&format!(
        "-f lavfi -i \"{sides}\" -i cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic music.mp3"
    ));
    let mix = studio.edit("audio duck p voice.wav --music music.mp3 --fade-out 0");
    let sound = mix.sound();
    let open = sound.level(220.0, 0, 2.3..2.7);
    assert!(sound.level(220.0, 0, 0.2..0.8) < open - 6.0 && sound.level(220.0, 0, 2.85..2.98) > open - 1.0);
    assert!(sound.level(330.0, 0, 2.3..2.7) < open - 30.0 && sound.level(330.0, 1, 2.3..2.7) > open - 1.0);
    near(mix.loudness().0, -14.0, 0.5);
    assert!(mix.path.ends_with("voice-mix.wav"));
    assert!(
        studio.edit("audio duck p voice.wav --music music.mp3 --duration 5").sound().level(220.0, 0, 4.0..4.5) > -25.0
    );
    studio.run("audio duck p voice.wav --music music.mp3 --duration 0.5").fails(2, "narration_too_long");
}

#[test]
fn an_mp3_with_no_length_header_keeps_its_real_length() {
    let studio = Studio::new();
    studio.record("-f lavfi -i \"aevalsrc='0.3*(random(0)-0.5)*gte(t,1)':d=2.9:s=44100\" -q:a 0 -write_xing 0 vbr.mp3");
    let lengths = [
        ("probe vbr.mp3", 2.95),
        ("audio extract p vbr.mp3", 2.95),
        ("audio trim p vbr.mp3 --start 2", 0.95),
        ("audio concat p vbr.mp3 vbr.mp3", 5.9),
        ("audio loudnorm p vbr.mp3", 2.95),
        ("audio duck p vbr.mp3 --music vbr.mp3", 2.95),
        ("video speed p vbr.mp3 --factor 2", 1.475),
        ("video cut-silence p vbr.mp3", 2.05),
    ];
    lengths.into_iter().for_each(|(line, length_s)| near(number(&studio.ok(line)["duration_s"]), length_s, 0.06));
}
