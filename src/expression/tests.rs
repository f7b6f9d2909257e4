use super::*;

const NAMES: [&str; 4] = ["x", "y", "max", "mean_pi"];

fn holds(text: &str, values: &[f64]) -> bool {
    Expression::compile(text, &NAMES).unwrap_or_else(|why| panic!("{why}")).holds(values)
}

fn error(text: &str) -> String {
    Expression::compile(text, &NAMES).expect_err(text)
}

#[test]
fn operators_bind_as_in_arithmetic() {
    for text in [
        "1 + 2*3 == 7",
        "(1 + 2)*3 == 9",
        "10 - 4 - 3 == 3",
        "24/4/2 == 3",
        "7/2 == 3.5",
        "-x + 5 == 3",
        "x*-y == -6",
        "+x - -y == 5",
        "1.5e2 == 150 && .5 == 5E-1 && 2. == x",
        "x == 2 || x == 0 && y == 0",
        "!(x == 0) && !x > 5",
        "x <= 2 && x >= 2 && x != y",
        "x\n\t< y",
    ] {
        assert!(holds(text, &[2.0, 3.0]), "{text}");
        assert!(!holds(&format!("!({text})"), &[2.0, 3.0]), "not {text}");
    }
    assert!(!holds("!x == 2 && y == 0", &[2.0, 3.0]), "`!` ends at `&&`");
}

#[test]
fn functions_give_their_known_values() {
    for (call, value) in [
        ("cosh(0.5)", "1.127626"),
        ("cosh(1)", "1.543081"),
        ("cosh(2)", "3.762196"),
        ("cosh(-3.5)", "16.572825"),
        ("sinh(1)", "1.175201"),
        ("tanh(1)", "0.761594"),
        ("asinh(1)", "0.881374"),
        ("exp(2)", "7.389056"),
        ("log(10)", "2.302585"),
        ("sqrt(2)", "1.414214"),
        ("pow(2,10)", "1024"),
        ("abs(-3)", "3"),
        ("min(4, 2, 3)", "2"),
        ("max(2-5,0)", "0"),
    ] {
        assert!(
            holds(&format!("{call} > {value} - 5e-7 && {call} < {value} + 5e-7"), &[]),
            "{call}"
        );
    }
}

#[test]
fn a_name_may_also_be_a_function() {
    let expression = Expression::compile("max(max, y) > 8", &NAMES).unwrap();
    assert_eq!([0, 1, 2, 3].map(|name| expression.uses(name)), [false, true, true, false]);
    assert!(expression.holds(&[0.0, 1.0, 9.0, 0.0]));
    assert!(!expression.holds(&[9.0, 1.0, 8.0, 9.0]));
}

#[test]
fn nothing_that_depends_on_nan_holds() {
    let values = [f64::NAN, 1.0];
    for text in
        ["x > 0", "x != 0", "x == x", "max(x, y) > 0", "min(y, x) > 0", "pow(y, x) > 0", "0/0 < 1"]
    {
        assert!(!holds(text, &values), "{text}");
        assert!(!holds(&format!("!({text})"), &values), "not {text}");
    }
    assert!(holds("x > 0 || y > 0", &values));
    assert!(holds("!(x > 0 && y > 5)", &values));
    assert!(holds("y/0 > 1e300", &values));
}

#[test]
fn slips_are_refused_at_their_place() {
    for (text, column, advice) in [
        ("x = 5", 2, "`==`"),
        ("x > 1 & y > 1", 6, "`&&`"),
        ("x > 1 | y > 1", 6, "`||`"),
        ("x > 1 and y > 1", 6, "`&&`"),
        ("not x > 1", 0, "`!`"),
        ("x => 1", 2, "`>=`"),
        ("1 < x < 5", 6, "chained"),
        ("x", 0, "condition is needed"),
        ("x > 1 && y", 9, "condition is needed"),
        ("x || y > 1", 0, "condition is needed"),
        ("(x > 1) + 1 > 0", 0, "number is needed"),
        ("x > 1,3*y", 5, "with a point"),
        ("x > 1 && 1,5 < y", 10, "with a point"),
        ("sqrt(1,5) > x", 6, "with a point"),
        ("max(x, 1,5) > 2", 8, "with a point"),
        ("x > 1, y > 1", 5, "`&&`"),
        ("x^2 > 4", 1, "pow"),
        ("x**2 > 4", 1, "pow"),
        ("x > 40%", 6, "fraction"),
        ("x > 2y", 5, "missing before `y`"),
        ("x > 1.2.3", 4, "not a number"),
        ("x > 1e999", 4, "too large"),
        ("x ≥ 1", 2, "no meaning"),
        ("(x > 1", 0, "never closed"),
        ("x > 1)", 5, "closes nothing"),
        ("x > ", 3, "at the end"),
        ("x > * 2", 4, "before `*`"),
        ("pow(x) > 1", 0, "two numbers, not 1"),
        ("sqrt(x, y) > 1", 0, "one number, not 2"),
        ("sqrt > 1", 0, "is a function"),
        ("x > sqr(y)", 4, "did you mean `sqrt`"),
        ("ln(y) > 1", 0, "did you mean `log`"),
        ("X > 1", 0, "did you mean `x`"),
        (" ", 0, "empty"),
    ] {
        let error = error(text);
        let lines: Vec<_> = error.lines().collect();
        assert!(lines[0].contains(advice), "{error}");
        assert_eq!(lines[2].find('^'), Some(4 + column), "{error}");
    }
}

#[test]
fn an_error_shows_the_text_and_the_names() {
    let expected = "unknown name `meanpi`: did you mean `mean_pi`? The names are x, y, max, mean_pi
    x > 1 && meanpi > 900
             ^^^^^^";
    assert_eq!(error("x > 1 && meanpi > 900"), expected);

    let long = error(&format!("{0}é{0}1 > 0", "x + ".repeat(99)));
    let lines: Vec<_> = long.lines().collect();
    assert_eq!(lines[1].find('é'), lines[2].find('^'), "{long}");
    assert!(lines[1].len() < 110, "{long}");
}

#[test]
fn length_and_nesting_are_bounded() {
    for opener in ["(", "-", "!", "abs(", "max(1, ", "x>1||x>1&&x>1+1*("] {
        assert!(error(&opener.repeat(100)).contains("nested more than 32"), "{opener}");
        assert!(error(&opener.repeat(100_000)).contains("longer than 2000"), "{opener}");
    }
    assert!(holds(&format!("{}x{} == 1", "(".repeat(32), ")".repeat(32)), &[1.0]));
    assert!(holds(&format!("x{} == 991", "+x".repeat(990)), &[1.0]));
}

#[test]
fn mutated_text_is_refused_or_means_the_same_in_blocks() {
    let seeds = [
        "x > 70 && x > 1.3*y || !(mean_pi <= 2e1)",
        "max(x, y, -max) / min(1, abs(x)) != pow(y - 3, 2)",
        "sqrt(x) + exp(y/9) >= log(max) - sinh(y)*cosh(x/50) || tanh(x) < asinh(y) && x == y",
    ];
    let alphabet: Vec<char> = "xy0159.e,()!&|<>=+-*/^ \n\0µ≥".chars().collect();
    let mut random = fastrand::Rng::with_seed(7);
    let specials = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0];
    let [xs, ys]: [Block; 2] = [(); 2].map(|()| {
        std::array::from_fn(|_| match random.usize(..40) {
            special @ ..4 => specials[special],
            _ => random.i32(-5..90).into(),
        })
    });
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut text: Vec<char> = seeds[random.usize(..seeds.len())].chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..text.len());
            let removed = at..text.len().min(at + random.usize(..3));
            text.splice(removed, random.choice(&alphabet).copied().filter(|_| random.bool()));
        }
        let text = String::from_iter(text);
        match Expression::compile(&text, &NAMES) {
            Err(error) => assert!(error.ends_with('^'), "{error}"),
            Ok(expression) => {
                accepted += 1;
                let values =
                    [Values::Each(&xs), Values::Each(&ys), Values::Same(3.0), Values::Same(25.0)];
                let bits = BlockEvaluator::new(&expression).holds(&values);
                for at in 0..BLOCK {
                    let single = expression.holds(&[xs[at], ys[at], 3.0, 25.0]);
                    assert_eq!(bits[at / 64] >> (at % 64) & 1 == 1, single, "{text} at {at}");
                }
            }
        }
    }
    assert!((1000..19_000).contains(&accepted), "{accepted} were accepted");
}
