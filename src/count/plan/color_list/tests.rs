use std::cell::RefCell;

use super::parse;

const CLEAN: [[u8; 3]; 2] = [[12, 200, 31], [0, 255, 7]];

fn read(text: &str) -> (Result<Vec<[u8; 3]>, String>, String) {
    let notices = RefCell::new(String::new());
    (parse(text, &|notice| notices.borrow_mut().push_str(notice)), notices.into_inner())
}

#[test]
fn lists_as_people_save_them_give_the_clean_colours() {
    let lists = [
        "12,200,31\n0,255,7",
        "red,green,blue\n12,200,31\n0,255,7\n",
        "R;G;B\n12,0;200,0;31,0\n0,0;255,0;7,0\n",
        "12,0;200,0;31,0\n0;255;7\n",
        "12,0 200,0 31,0\n0 255 7\n",
        "n,r,g,b\n999,12.0,200.00,31.\n1000,0.0,255.0,7.0\n",
        "12\t200\t31\n0\t255\t7\n",
        "  12  200  31\n   0  255   7\n",
        "12, 200, 31\n0, 255, 7\n",
        "12,\t200,\t31\n0,\t255,\t7\n",
        "\"12\",\"200\",\"31\"\n\"0\",\"255\",\"7\"\n",
        "\"12,0\",\"200,0\",\"31,0\"\n0,255,7\n",
        "\"r,g,b\"\n\"12,200,31\"\n\"0,255,7\"\n",
        "(12, 200, 31),\n(0, 255, 7)\n",
        "GFP colours, slide 4\n\nRed,Green,Blue\n\n12,200,31\n,,\n0,255,7\n\n",
        "Colours of 3 May 2024,,\n12,200,31\n0,255,7\n",
        "2024\nr,g,b\n12,200,31\n0,255,7\n",
        "sep=;\nr;g;b\n12;200;31\n0;255;7\n",
        "B,G,R\n31,200,12\n7,255,0\n",
        "# b g r\n3.1e+01 2.0e+02 1.2e+01\n7.0 255.0 0.0\n",
        "b g r\n31,200,12\n7,255,0\n",
        ",red,green,blue\n0,12,200,31\n1,0,255,7\n",
        "#,red,green,blue\n0,12,200,31\n1,0,255,7\n",
        "\"r\" \"g\" \"b\"\n\"1\" 12 200 31\n\"2\" 0 255 7\n",
        "name,Blue (0-255),redValue,mean_g,note\n\"a, b\",31,12,200,\nc,7,0,255,dim\n",
        "Rot;Grün;Blau\n12;200;31\n0;255;7\n",
        "r,g,b\n12,200,31\nR,G,B\n0,255,7\n",
        "r,g,b,\n12,200,31,\n0,255,7,bright\n",
        ",12,200,31\n,0,255,7\n",
        "#0CC81F\n# a comment\n#00ff07\n",
        "name,colour\nGFP,#0CC81F\nother,#00FF07\n",
        "```csv\n#B,G,R\n31,200,12\n#TODO check\n7,255,0\n```\n",
        "hex\n0CC81F\n00FF07\n",
        "12,200,31\n#00FF07\n",
        "0CC81F\n#00FF07\n",
        "12,200,31 # first\n0,255,7 // second\n",
        "r,g,b\n-,-,-\n12,200,31\n0,255,7\n",
        "r;g;b\n(0-255);(0-255);(0-255)\n12;200;31\n0;255;7\n",
        "| r | g | b |\n|---|---|---|\n| 12 | 200 | 31 |\n| 0 | 255 | 7 |\n",
        "name,r,g,b,note\n\"GFP\ncell\",12,200,31,\"a\n\nb\"\ndim,0,255,7\n",
        "r,g,b,note\n12,200,31,\"a\n0,255,7,dish of 2\"\n",
        "name,Hex code\na,0CC81F\nb,00FF07\n",
        "rgb(12, 200, 31)\n0,255,7\n",
        "# columns: id b g r\n1 31 200 12\n2 7 255 0\n",
        "one,two,three,four,red,green,blue\nw,x,y,z,12,200,31\nw,x,y,z,0,255,7\n",
        "\"1\",12,200,31\n\"2\",0,255,7\n",
        "\"r\",\"g\",\"b\",\"note\"\n\"1\",12,200,31,\"x\"\n\"2\",0,255,7,\"y\"\n",
        "12,200,31\n# blue, green and red cells\n0,255,7\n",
    ];
    for list in lists {
        assert_eq!(read(list), (Ok(CLEAN.to_vec()), String::new()), "{list}");
    }
}

#[test]
fn titles_and_comments_may_speak_of_colours_and_hold_numbers() {
    let titles = [
        "Red, green and blue values",
        "Red, green, blue",
        "List of R G B values",
        "# red green blue values of GFP cells",
        "# red green blue cells",
        "# Columns are R, G, B",
        "# columns: r g b",
        "# RGB",
        "Exported 12 05 2024",
        "Plate 3 day 2 well 7",
        "Red, green and blue values\nExported 12 05 2024",
        "# r g b\nSlide 4",
    ];
    let headed = [
        "r,g,b\n12,200,31\n0,255,7\n",
        "B G R\n31 200 12\n7 255 0\n",
        "id,r,g,b,note\n1,12,200,31\n2,0,255,7,dim\n",
        "name,hex\na,0CC81F\nb,00FF07\n",
    ];
    let only_above_a_header =
        ["2024;03;05", "Converted from BGR", "Blue = DAPI, green = GFP, red = mCherry"];
    for title in titles.iter().chain(&only_above_a_header) {
        for table in headed {
            let list = format!("{title}\n{table}");
            assert_eq!(read(&list), (Ok(CLEAN.to_vec()), String::new()), "{list}");
        }
    }
    assert!(read(&format!("{}\n12,200,31\n", only_above_a_header[2])).0.is_err());
    for title in titles {
        assert_eq!(
            read(&format!("{title}\n12,200,31\n0,255,7\n")).0,
            Ok(CLEAN.to_vec()),
            "{title}"
        );
    }
}

#[test]
fn an_order_in_a_comment_is_followed_or_refused() {
    let rows = "31 200 12\n7 255 0\n";
    for comment in ["# BGR", "# columns: b g r", "# The columns are B, G and R", "# bgr\n# slide 4"]
    {
        assert_eq!(read(&format!("{comment}\n{rows}")).0, Ok(CLEAN.to_vec()), "{comment}");
    }
    let doubts = [
        ("# converted from BGR", "line 1: `# converted from BGR` leaves the order"),
        ("Blue, green and red cells", "line 1: `Blue, green and red cells` leaves the order"),
        ("# RGB\n# BGR", "line 2: `# BGR` leaves the order"),
        ("# columns: b g r\nr g b", "line 1: this puts the colours in another order than line 2"),
        ("r g b\n# b g r", "line 2: this puts the colours in another order than line 1"),
        ("# r g b\n1 2 3\n# b g r", "line 3: this comment puts the colours in another order"),
        ("# h,s,v", "line 1: the header `# h,s,v` does not name"),
    ];
    for (top, message) in doubts {
        let fault = read(&format!("{top}\n{rows}")).0.expect_err(top);
        assert!(fault.contains(message), "{top}: {fault}");
    }
}

#[test]
fn guesses_are_announced() {
    let guesses = [
        ("12,200,31,9\n0,255,7,9\n", "the first three are red, green and blue"),
        ("12,200,31,a,b,c,d\n0,255,7,a,b,c\n", "the first three are red, green and blue"),
        ("12 200 31 bright green cell one\n0 255 7 dim\n", "the first three are red"),
        ("\"V1\",\"V2\",\"V3\"\n\"1\",12,200,31\n\"2\",0,255,7\n", "are taken as red"),
        ("\"V1\" \"V2\" \"V3\"\n\"1\" 12 200 31\n\"2\" 0 255 7\n", "are taken as red"),
        ("\"\",\"V1\",\"V2\",\"V3\"\n\"1\",12,200,31\n\"2\",0,255,7\n", "are taken as red"),
        (",x,y,z\n0,12,200,31\n1,0,255,7\n", "are taken as red"),
        ("Measured R G B\n12,200,31\n0,255,7\n", "line 1 does not fit the rows"),
        ("V1,V2,V3\n12,200,31\n0,255,7\n", "`V1,V2,V3` are taken as red, green and blue"),
    ];
    for (list, notice) in guesses {
        let (colors, notices) = read(list);
        assert_eq!(colors.unwrap(), CLEAN);
        assert!(notices.contains(notice), "{notices}");
    }
    assert!(read("0.0,1.0,0.0\n").1.contains("on the scale of 0 to 255"));
    let (colors, notices) = read("0,1,2\n12,200,31\n");
    assert_eq!(colors.unwrap(), [[0, 1, 2], [12, 200, 31]]);
    assert!(notices.contains("line 1 is taken as the colour 0,1,2"), "{notices}");
}

#[test]
fn faults_name_their_line_and_cause() {
    let faults = [
        ("", "the list is empty"),
        ("r,g,b\n\n", "no colours"),
        ("r,g,b\n1,2,3\n1,256,3\n", "line 3: green is 256, outside 0 to 255"),
        ("1,2,3\n1,2.05,3\n", "line 2: green is 2.05, not a whole number"),
        ("1,2,3\n1,2,4294967299\n", "line 2: blue is 4294967299, outside"),
        ("-1,2,3\n", "line 1: red is -1, outside"),
        ("0.5,0.25,1\n", "line 1: red is 0.5, not a whole number"),
        ("1,2\n1,2,3\n", "line 1: blue is missing"),
        ("1,2O,3\n1,2,3\n", "line 1: green is `2O`"),
        ("1,2,3\n1,,3\n", "line 2: green is missing"),
        ("1,2,3\nTotal,2,3\n", "line 2: red is `Total`"),
        ("1,2,3\n#DIV/0!,2,3\n", "line 2: red is `#DIV/0!`"),
        ("#NV;2;3\n1;2;3\n", "line 1: `#NV` is not a colour"),
        ("1 2 3\n#N/A 2 3\n", "line 2: red is `#N/A`"),
        ("1,2,3\n###,2,3\n", "line 2: red is `###`"),
        ("1,2,3\n1,2,NaN\n", "line 2: blue is `NaN`"),
        ("#0CC81F\n#0CC81\n", "line 2: `#0CC81` is not a colour"),
        ("#0CC81F\n#0CC8IF\n", "line 2: `#0CC8IF` is not a colour"),
        ("#0CC81F,#00FF07\n", "line 1: this row holds several colours"),
        ("12,0,200,0,31,0\n", "line 1: these may be three numbers with decimal commas"),
        ("r,g,b\n12,0,200,0,31,0\n", "line 2: this row has 6 columns and the header has 3"),
        ("r,g,b\n0,12,200,31\n", "line 2: this row has 4 columns"),
        ("r,g,b,r\n1,2,3,4\n", "line 1: more than one column is headed red"),
        ("r,g,b,note\n1,2,3,\"a\nb\"\n1,2,300\n", "line 4: blue is 300"),
        ("r,g,b\n1,2,3\n-,-,-\n", "line 3: red is `-`"),
        ("12,NA,NA\n1,2,3\n", "line 1: green is `NA`"),
        ("12,2OO,3l\n1,2,3\n", "line 1: green is `2OO`"),
        ("NaN,NaN,NaN\n1,2,3\n", "line 1: red is `NaN`"),
        ("r,g,b\nx,y,z\n1,2,3\n", "line 2: red is `x`"),
        ("r,g,b\n1,256,3\nr,g,b\n1,2,3\n", "line 2: green is 256"),
        ("id,r,g,b\n1,2,3\n", "line 2: blue is missing"),
        ("# r g b\nid r g b\n1 2 3 300\n", "line 3: blue is 300"),
        ("# columns: r g b\n1 2 3 4\n", "line 2: this row has 4 columns"),
        ("name,hex\na,0CC81\nb,#00FF07\n", "line 2: `0CC81` is not a colour"),
        ("V1 V2 V3\n1 12 200 31\n", "line 1: the rows have one column more than this header"),
        ("# id x y z\n0 1 2 3\n", "line 1: the header `id x y z` does not name"),
        ("h,s,v\n1,2,3\n", "line 1: the header `h,s,v` does not name"),
        ("blue,green,x\n1,2,3\n", "line 1: the header `blue,green,x` does not name"),
        ("id,x,y,z\n0,1,2,3\n", "line 1: the header `id,x,y,z` does not name"),
        (",0,1,2\n0,12,200,31\n", "line 1: this looks like a header of column numbers"),
    ];
    for (list, message) in faults {
        let fault = read(list).0.expect_err(list);
        assert!(fault.contains(message), "{list}: {fault}");
    }
}

#[test]
fn mutated_lists_give_colours_or_a_message() {
    let pieces =
        ["", ",", ";", "\t", " ", "\"", "#", "\n", "r", "g", "b", "µ", "0", "256", ".", "("];
    let seeds =
        ["T\nid;B;G;R\n1;2,0;3;4\n", "x,y,z\n,1,2,3\n#010203\n", "\"r\" g b\n\"1\" 2 3 4\n"];
    let mut random = fastrand::Rng::with_seed(5);
    let mut accepted = 0;
    for round in 0..20_000 {
        let mut letters: Vec<_> = seeds[round % seeds.len()].chars().map(String::from).collect();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..letters.len());
            letters[at] = pieces[random.usize(..pieces.len())].into();
        }
        match read(&letters.concat()).0 {
            Ok(colors) => accepted += usize::from(!colors.is_empty()),
            Err(message) => assert!(message.contains("line ") || message.contains("the list")),
        }
    }
    assert!(accepted > 500, "{accepted}");
}
