"""Writes references/: tiny tokenizers, and what Hugging Face's own libraries make of TEXTS.

Run it from the repository's root, in an environment with torch, transformers and sentencepiece:
python -m tests.pretrained.write_references
"""

import io
import json
import tempfile
from pathlib import Path

import sentencepiece
import torch
from huggingface_hub import snapshot_download
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoModel

from tests.pretrained.tiny import REFERENCES, TEXTS, TOKENIZERS, write_encoder

REAL = {
    "intfloat/e5-small-v2": "query: ",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "",
    "distilbert/distilbert-base-uncased": "",
    "FacebookAI/roberta-base": "",
}
# The last texts are left out, so that some characters are unknown.
CORPUS = [*Path("docs/data.md").read_text("utf-8").splitlines(), *TEXTS[:-3] * 3]
MARKS = ["<s>", "<pad>", "</s>", "<unk>"]


def wordpiece(lowercase):
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    marks = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    return tokenizer, trainers.WordPieceTrainer(vocab_size=600, special_tokens=marks)


def byte_pairs():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    letters = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=500, special_tokens=MARKS, initial_alphabet=letters)
    return tokenizer, trainer


def unigram(scratch):
    rules, model = scratch / "rules.tsv", io.BytesIO()
    rules.write_text("FF46\t66\nFF0C\t2C\n2026\t2E 2E 2E\n65 301\tE9\n")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS),
        model_writer=model,
        vocab_size=300,
        normalization_rule_tsv=str(rules),
    )
    table = ModelProto.FromString(model.getvalue()).normalizer_spec.precompiled_charsmap
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = normalizers.Precompiled(table)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    trainer = trainers.UnigramTrainer(vocab_size=400, special_tokens=MARKS, unk_token="<unk>")
    return tokenizer, trainer


def outputs(folder, prefix=""):
    """Each text's ids, and the start of its mean state in each pooled layer."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    model, found = AutoModel.from_pretrained(folder).eval(), []
    for text in TEXTS:
        ids = tokenizer.encode((prefix + text).strip()).ids
        with torch.no_grad():
            states = model(torch.tensor([ids]), output_hidden_states=True).hidden_states
        layers = sorted({(len(states) - 1) * sixths // 6 for sixths in (4, 5, 6)})
        means = torch.stack([states[layer][0].mean(0)[:4] for layer in layers])
        found.append({"ids": ids, "pooled": means.double().round(decimals=5).tolist()})
    return found


def main(scratch):
    made = (wordpiece(True), wordpiece(False), byte_pairs(), unigram(scratch))
    for name, (tokenizer, trainer) in zip(TOKENIZERS.values(), made, strict=True):
        tokenizer.train_from_iterator(CORPUS, trainer)
        tokenizer.save(str(REFERENCES / f"{name}.json"), pretty=False)
    found = {kind: outputs(write_encoder(scratch / kind, kind)) for kind in TOKENIZERS}
    for name, prefix in REAL.items():
        files = ["config.json", "tokenizer.json", "model.safetensors"]
        found[name] = outputs(Path(snapshot_download(name, allow_patterns=files)), prefix)
    (REFERENCES / "outputs.json").write_text(json.dumps(found, separators=(",", ":")), "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
