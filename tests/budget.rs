use crate::support::*;

/// Starts 32 calls at once, and answers none until each is either sent or refused.
fn race(studio: &Studio, providers: &Providers, project: impl Fn(usize) -> String) {
    providers.state().holding = true;
    let mut children: Vec<_> =
        (0..32).map(|n| studio.spawn(&format!("generate image {} --slot s{n} --prompt mug", project(n)))).collect();
    wait_until(|| {
        children.iter_mut().filter_map(|child| child.try_wait().unwrap()).count() + providers.posts("/images").len()
            == 32
    });
    assert_eq!(providers.posts("").len(), 10);
    providers.state().holding = false;
    let (sent, refused): (Vec<Run>, Vec<Run>) = children.into_iter().map(Run::of).partition(|run| run.code == 0);
    assert_eq!((sent.len(), providers.posts("/images").len()), (10, 10));
    refused.iter().for_each(|run| says(&run.fails(6, "over_cap"), &["nothing was sent", "ralphy budget set"]));
}

fn room_for_ten(studio: &Studio) -> f64 {
    number(&studio.ok("generate image p --slot s --prompt mug --dry-run")["reserve_usd"]) * 10.2
}

#[test]
fn a_project_cap_that_fits_ten_of_thirty_two_sends_ten() {
    let (studio, providers) = Studio::online();
    let cap = room_for_ten(&studio);
    studio.ok(&format!("budget set p --usd {cap:.6}"));
    race(&studio, &providers, |_| "p".into());
    assert!(number(&studio.ok("cost p")["total_usd"]) <= cap);
    studio.assert_consistent();
}

#[test]
fn the_daily_cap_holds_across_projects() {
    let (studio, providers) = Studio::online();
    studio.ok(&format!("budget set --day --usd {:.6}", room_for_ten(&studio)));
    (0..4).for_each(|n| drop(studio.ok(&format!("project create --id p{n}"))));
    race(&studio, &providers, |n| format!("p{}", n % 4));
}

#[test]
fn changes_are_logged_and_deleting_a_project_refunds_nothing() {
    let (studio, _providers) = Studio::unjudged();
    assert_eq!(column(&studio.ok("budget show p")["caps"], "cap_usd"), json!([25.0, 100.0]));
    studio.ok("budget set p --usd 2 --note agreed");
    assert_eq!(
        ["event", "budget_usd", "note"].map(|name| studio.rows()[0][name].clone()),
        [json!("budget"), json!(2.0), json!("agreed")]
    );
    studio.ok("budget set --day --usd 0.07");
    assert_eq!(lines(&studio.dir.join("workspace/.ralph/spend.jsonl"))[0]["daily_usd"], 0.07);
    studio.ok("generate image p --slot a --prompt mug");
    std::fs::remove_dir_all(studio.at("")).unwrap();
    std::fs::remove_file(studio.dir.join("workspace/.ralph/spend.json")).unwrap();
    studio.ok("project create --id p");
    says(&studio.run("generate image p --slot a --prompt mug").fails(6, "over_cap"), &["day:"]);
    studio.ok("generate image p --slot a --prompt mug --model local/card");
}

#[test]
fn calls_outside_a_project_are_logged_and_capped() {
    let (studio, providers) = Studio::online();
    studio.ok("generate text --prompt hello");
    assert_eq!(studio.ok("cost --by project")["groups"][0]["project"], "unfiled");
    studio.ok("budget set --day --usd 0.001");
    studio.run("generate text --prompt hello").fails(6, "over_cap");
    assert_eq!(providers.posts("").len(), 1);
}

#[test]
fn variants_fit_the_cap_together_or_none_is_sent() {
    let (studio, providers) = Studio::online();
    studio.ok("budget set p --usd 0.13");
    studio.run("generate image p --slot a --prompt mug --variants 3").fails(6, "over_cap");
    assert!(providers.posts("").is_empty());
    studio.assert_consistent();
}

#[test]
fn a_call_with_no_known_price_needs_a_ceiling() {
    let (studio, providers) = Studio::unjudged();
    let line = "generate image p --slot a --prompt mug --model maker/new-model";
    assert_eq!(studio.ok(&format!("{line} --dry-run"))["estimate_usd"], Value::Null);
    says(&studio.run(line).fails(2, "price_unknown"), &["--max-usd"]);
    studio.run(&format!("{line} --max-usd 30")).fails(6, "over_cap");
    assert!(providers.posts("").is_empty());
    assert_eq!(studio.ok(&format!("{line} --max-usd 0.5"))["cost_usd"], providers::IMAGE_USD);
}
