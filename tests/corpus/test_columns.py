"""Headers and columns, in the shapes of well-known public files."""

import pytest

from reviewflow.errors import DataError
from tests.corpus.files import as_csv, as_jsonl, put, read
from tests.reviews import reviews

# What a column can hold, by row number.
KINDS = {
    "T": lambda n: reviews(1, skip=n, source="rotten_tomatoes")[0][0],
    "title": lambda n: f"Short title number {n}",
    "id": lambda n: 570306133677760513 + 7 * n,
    "n": lambda n: n,
    "01": lambda n: n % 2,
    "0": lambda n: 0,
    "word": lambda n: ("ham", "spam", "ham")[n % 3],
    "intent": lambda n: f"card_problem_{n // 5}",
    "stars": lambda n: float(n % 5 + 1),
    "float": lambda n: (n + 1) / 97,
    "date": lambda n: f"Mon Apr 06 22:19:{n % 60:02} PDT 2009",
    "user": lambda n: f"user{n}",
    "bool": lambda n: n % 3 == 0,
    "same": lambda n: "anger",
    "long": lambda n: f"{n % 3}: this much anger can be read in it",
    "rare": lambda n: "spilt over from the text" if n == 9 else "",
}


def table(kinds, count=60):
    return [[KINDS[kind](n) for kind in kinds.split()] for n in range(count)]


@pytest.mark.parametrize(
    ("header", "kinds", "text", "label"),
    [
        ("v1,v2,,,", "word T rare rare rare", "v2", "v1"),
        ("id,rating,text,label", "n stars T 0", "text", "label"),
        ("id,document,label", "id T 01", "document", "label"),
        (",review,sentiment", "n T word", "review", "sentiment"),
        ("Unnamed: 0,Message,Category", "n T word", "message", "category"),
        (",0,1", "n T 01", "0", "1"),
        ("text,category", "T intent", "text", "category"),
        ("text,label,label_text", "T 01 word", "text", "label"),
        ("sentence,label,idx", "T 01 n", "sentence", "label"),
        ("Class Index,Title,Description", "0 title T", "description", "class index"),
        ("PhraseId,SentenceId,Phrase,Sentiment", "n 01 T stars", "phrase", "sentiment"),
        ("id,keyword,location,text,target", "n word user T 01", "text", "target"),
        (
            "Id,UserId,Helpful,Score,Time,Summary,Text",
            "n user 01 stars id title T",
            "text",
            "score",
        ),
        ("review_id,stars,useful,cool,text,date", "user stars 01 0 T date", "text", "stars"),
        ("overall,verified,reviewText,summary", "stars bool T title", "reviewtext", "overall"),
        (
            "tweet_id,airline_sentiment,airline_sentiment_confidence,airline,text",
            "id word float word T",
            "text",
            "airline_sentiment",
        ),
        ("count,hate_speech,class,tweet", "stars 01 01 T", "tweet", "class"),
        ("article_link,headline,is_sarcastic", "user T 01", "headline", "is_sarcastic"),
        ("text,spam", "T 01", "text", "spam"),
        ("text,sentiment,verified,gift", "T 01 bool 01", "text", "sentiment"),
        ("text,dimension,intensity class", "T same long", "text", "intensity class"),
        ("text,dimension,verdict", "T same long", "text", "verdict"),
        ("text,dimension,verdict", "T same word", "text", "verdict"),
        ("text,type,category", "T same word", "text", "category"),
        ("text,label_checked_by,verdict", "T word word", "text", "verdict"),
        ("text,model_label,sentiment", "T word word", "text", "sentiment"),
        ("text,predicted_label,sentiment", "T word word", "text", "sentiment"),
        ("review,rating,sentiment", "T stars word", "review", "sentiment"),
        ("Bewertungstext,Urteil", "T word", "bewertungstext", "urteil"),
        (
            "What did you think of it?,How many stars?",
            "T stars",
            "what did you think of it?",
            "how many stars?",
        ),
        (None, "word T", "2", "1"),
        (None, "T 01", "1", "2"),
        (None, "id date user T word", "4", "5"),
    ],
)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_found_without_flags(tmp_path, header, kinds, text, label, separator):
    content = as_csv(table(kinds), header and header.split(","), delimiter=separator)
    rows, summary = read(put(tmp_path / "a.csv", content))
    assert (summary.text_column, summary.label_column) == (text, label)
    assert [row[0] for row in rows] == [KINDS["T"](n) for n in range(60)]


@pytest.mark.parametrize(
    ("header", "kinds", "message"),
    [
        (None, "01 title T", r"--text 2 --text 3"),
        (None, "0 id date 0 user T", r"(?s)--label.*'1'.*'4'"),
        ("sentence1,sentence2,label", "T T 01", r"(?s)--text.*'sentence1'.*'sentence2'"),
        ("text,text,label", "T T 01", "more than one column could be the text"),
        ("comment_text,toxic,threat", "T 01 0", r"(?s)--label.*'toxic'.*'threat'"),
        ("text,category,rating", "T word stars", r"(?s)'category'.*'rating'"),
        ("text,sentiment,topic", "T word word", r"(?s)'sentiment'.*'topic'"),
        ("text,class,sentiment", "T same word", r"(?s)'class'.*'sentiment'"),
        ("text,category,verified", "T same bool", r"(?s)'category'.*'verified'"),
        ("text,predicted_label,predicted_score", "T word float", "only a model's answers"),
        ("text,prediction,score,gift", "T word 01 bool", "only a model's answers"),
        ("id,text", "01 T", "no column that looks like labels"),
        ("user_id,text,lang", "01 T word", "no column that looks like labels"),
        (None, "id T", "no column that looks like labels"),
        ("a,b,label", "n float 01", "no column that looks like text"),
    ],
)
def test_asks_rather_than_guesses(tmp_path, header, kinds, message):
    with pytest.raises(DataError, match=message):
        read(put(tmp_path / "a.csv", as_csv(table(kinds), header and header.split(","))))


@pytest.mark.parametrize("first", ["message", "Comment", "text me", "ok"])
@pytest.mark.parametrize("position", [0, 4])
def test_a_row_that_reads_like_a_header_is_data(tmp_path, first, position):
    rows = table("word T")
    rows.insert(position, ["spam", first])
    assert (
        len(read(put(tmp_path / "SMSSpamCollection", as_csv(rows, None, delimiter="\t")))[0]) == 61
    )


def test_two_short_rows_without_a_header(tmp_path):
    rows = [("good film", "1"), ("bad film", "0")]
    assert read(put(tmp_path / "a.csv", as_csv(rows, None)))[0] == rows


def test_an_unclear_header_is_asked_about(tmp_path):
    path = put(tmp_path / "a.csv", "foo,bar\napple,x\npear,y\nplum,x\nfig,y\nkiwi,z\n")
    with pytest.raises(DataError, match=r"data\.header=true"):
        read(path)
    assert len(read(path, header=True)[0]) == 5
    assert len(read(path, header=False, text="1", label="2")[0]) == 6


def test_columns_are_joined_in_the_order_asked(tmp_path):
    path = put(tmp_path / "a.csv", "Body,Stars,Title,Shop\nLoved it,5,Wow,a\nHated it,1,,b\n")
    rows, summary = read(path, text=["title", "body"], columns=["shop"])
    assert rows == [("Wow\nLoved it", "5", "a"), ("\nHated it", "1", "b")]
    assert summary.text_column == "title + body"


def test_an_unread_title_is_pointed_out(tmp_path):
    path = put(tmp_path / "a.jsonl", as_jsonl(table("title T stars"), ("summary", "text", "stars")))
    assert "--text summary --text text" in read(path)[1].notes[0]


def test_nested_fields_have_dotted_names(tmp_path):
    path = put(tmp_path / "a.jsonl", '{"data": {"body": "Fine"}, "votes": {"all": [1]}}\n')
    assert read(path, text="data.body", label="votes.all")[0] == [("Fine", "1")]


def test_a_key_that_first_appears_late(tmp_path):
    early = as_jsonl(table("T 01", 1100))
    path = put(tmp_path / "a.jsonl", early + '{"text": "Last", "label": 1, "Shop": "a"}\n')
    rows, _ = read(path, columns=["shop"])
    assert (len(rows), rows[0][2], rows[-1]) == (1101, "", ("Last", "1", "a"))
    with pytest.raises(DataError, match="no column 'town'"):
        read(path, columns=["town"])
    put(path, as_jsonl(table("T", 1100), ["text"]) + '{"text": "Last", "label": 1}\n')
    assert read(path, max_skipped_share=1)[0] == [("Last", "1")]


def test_corrections_overrule_labels_and_never_bring_in_answers(tmp_path):
    rows = [(text, "a", "b", "c" * (n == 1)) for n, (text,) in enumerate(table("T", 3))]
    header = ["text", "label", "suggested_label", "corrected_label"]
    path = put(tmp_path / "a.csv", as_csv(rows, header))
    assert read(path)[1].labels == read(path, label="corrected_label")[1].labels == {"a": 2, "c": 1}
    assert read(path, label="label")[1].labels == {"a": 3}
    unlabelled = [(text, "", *rest) for text, _, *rest in rows]
    for content in as_csv(rows, ["text", "pred", *header[2:]]), as_csv(unlabelled, header):
        found, summary = read(put(path, content))
        assert (found, summary.skips[0].reason) == ([(rows[1][0], "c")], "no correction")


@pytest.mark.parametrize("folder", ["{}", "verdict={}"])
def test_a_column_that_is_constant_in_each_of_several_files_stays_a_candidate(tmp_path, folder):
    for verdict in ("neg", "pos"):
        rows = [(*row, verdict) for row in table("T stars")]
        put(tmp_path / folder.format(verdict) / "a.csv", as_csv(rows, ["text", "shop", "verdict"]))
    with pytest.raises(DataError, match=r"(?s)'shop'.*'verdict'"):
        read(tmp_path)


def test_a_wrong_name_lists_the_columns(tmp_path):
    path = put(tmp_path / "a.csv", as_csv(table("T 01")))
    with pytest.raises(DataError, match=r"(?s)no column 'stars'.*'text'.*'label'"):
        read(path, label="stars")
    with pytest.raises(DataError, match="both the text and the label"):
        read(path, label="text")


def test_ratings_and_labels_of_two_files_are_not_mixed(tmp_path):
    put(tmp_path / "a.csv", as_csv(table("T 01")))
    put(tmp_path / "b.csv", as_csv(table("T stars"), ("text", "rating")))
    with pytest.raises(DataError, match="'rating', and the files before it in 'label'"):
        read(tmp_path)


def test_trec_and_sst_lines(tmp_path):
    trec = put(tmp_path / "train.label", "DESC:manner How , then ?\nNUM:date When , then ?\n")
    assert read(trec)[0] == [("How , then ?", "DESC"), ("When , then ?", "NUM")]
    assert read(trec, label="fine")[1].labels == {"date": 1, "manner": 1}
    rows = [(text.strip(), str(label)) for text, label in table("T 01")]
    assert read(put(tmp_path / "stsa.train", "".join(f"{b} {a}\n" for a, b in rows)))[0] == rows


def test_other_separators_in_a_txt(tmp_path):
    rows = [(f"i feel number {n}, a lot", KINDS["word"](n)) for n in range(30)]
    assert read(put(tmp_path / "a.txt", as_csv(rows, None, delimiter=";")))[0] == rows
    assert (
        read(put(tmp_path / "b.txt", as_csv(rows, None, delimiter="@")), separator="@")[0] == rows
    )


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.csv", "text\n")])
def test_commas_do_not_split_a_list_of_texts(tmp_path, name, header):
    texts = [f"Good number {n}, and then some {n}" for n in range(9)]
    path = put(tmp_path / name, header + "\n".join(texts))
    assert read(path, labelled=False)[0] == [(text,) for text in texts]
