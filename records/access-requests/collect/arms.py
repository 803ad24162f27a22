"""The four arms. Each turns a case's id and text into a response body; none sees a reference label."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import prompts
import torch
from access_policy import LABELS
from case_banks import TRAINING_BANK, generate
from sklearn.linear_model import LogisticRegression
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

TORCH_THREADS = 1
PROBABILITY_DECIMALS = 6
MAX_NEW_TOKENS = 80


@dataclass(frozen=True)
class Reply:
    body: str
    finish_reason: str = "stop"


class Arm:
    """A pinned model, used with one of its candidate settings."""

    name: ClassVar[str]
    model_name: ClassVar[str]
    revision: ClassVar[str]
    model_class: ClassVar[Any]
    dtype: ClassVar[str]
    settings: ClassVar[Mapping[str, Any]]

    def __init__(self, setting_name: str) -> None:
        torch.set_num_threads(TORCH_THREADS)
        self.setting = self.settings[setting_name]
        self.tokenizer = AutoTokenizer.from_pretrained(self.model_name, revision=self.revision)
        self.model = self.model_class.from_pretrained(
            self.model_name, revision=self.revision, dtype=self.dtype
        )
        self.model.eval().requires_grad_(False)

    def answer(self, case_id: str, text: str) -> Reply:
        raise NotImplementedError


class ScoringArm(Arm):
    """An arm with native probabilities, whose JSON is written by this code and not by the model."""

    def probabilities(self, text: str) -> list[float]:
        """One probability per label, in the order of LABELS."""
        raise NotImplementedError

    def answer(self, case_id: str, text: str) -> Reply:
        rounded = [round(probability, PROBABILITY_DECIMALS) for probability in self.probabilities(text)]
        body = {
            "case_id": case_id,
            "model": self.model_name,
            "decision": LABELS[rounded.index(max(rounded))],  # The first label wins an exact tie.
            "probabilities": dict(zip(LABELS, rounded, strict=True)),
        }
        return Reply(json.dumps(body))


class EntailmentArm(ScoringArm):
    name = "BART-NLI"
    model_name = "facebook/bart-large-mnli"
    revision = "d7645e127eaf1aefc7862fd59a17a5aa8558b8ce"
    model_class = AutoModelForSequenceClassification
    dtype = "bfloat16"
    settings = prompts.NLI_HYPOTHESES

    def probabilities(self, text: str) -> list[float]:
        pairs = self.tokenizer([text] * len(LABELS), list(self.setting), padding=True, return_tensors="pt")
        entailment = self.model(**pairs).logits[:, self.model.config.label2id["entailment"]]
        return list(entailment.double().softmax(0).tolist())


class EmbeddingArm(ScoringArm):
    name = "MiniLM-LR"
    model_name = "sentence-transformers/all-MiniLM-L6-v2"
    revision = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    model_class = AutoModel
    dtype = "float32"
    settings = prompts.CLASSIFIER_STRENGTHS

    def __init__(self, setting_name: str) -> None:
        super().__init__(setting_name)
        training_cases = generate(TRAINING_BANK)
        self.classifier = LogisticRegression(C=self.setting, max_iter=5000).fit(
            [self.embed(case.text) for case in training_cases],
            [LABELS.index(case.reference) for case in training_cases],
        )

    def embed(self, text: str) -> Sequence[float]:
        """The mean of the token vectors at unit length, which is how this model was trained to be read."""
        token_vectors = self.model(**self.tokenizer(text, return_tensors="pt")).last_hidden_state[0]
        return list(torch.nn.functional.normalize(token_vectors.mean(0), dim=0).tolist())

    def probabilities(self, text: str) -> list[float]:
        return list(self.classifier.predict_proba([self.embed(text)])[0].tolist())


class LabelLikelihoodArm(ScoringArm):
    name = "Flan-T5"
    model_name = "google/flan-t5-base"
    revision = "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
    model_class = AutoModelForSeq2SeqLM
    dtype = "float32"
    settings = prompts.FLAN_TEMPLATES

    def probabilities(self, text: str) -> list[float]:
        prompt = self.tokenizer(self.setting.format(text=text), return_tensors="pt")
        encoded = self.model.get_encoder()(**prompt)
        log_likelihoods = []
        for label in LABELS:
            target = self.tokenizer(label, return_tensors="pt").input_ids
            # The loss is a mean over tokens; a whole answer's likelihood needs the sum.
            log_likelihoods.append(-self.model(encoder_outputs=encoded, labels=target).loss * target.numel())
        return list(torch.stack(log_likelihoods).double().softmax(0).tolist())


class ChatArm(Arm):
    """Writes its own JSON by greedy decoding, with no prefilled answer, no constraint and no repair."""

    name = "SmolLM2"
    model_name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    revision = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
    model_class = AutoModelForCausalLM
    dtype = "bfloat16"
    settings = prompts.CHAT_EXAMPLE_SETS

    def conversation(self, case_id: str, text: str) -> list[dict[str, str]]:
        turns = [("system", prompts.CHAT_INSTRUCTIONS)]
        for example_id, example_text, decision, probabilities in self.setting:
            example_answer = {"case_id": example_id, "decision": decision, "probabilities": probabilities}
            turns.append(("user", prompts.CHAT_REQUEST.format(case_id=example_id, text=example_text)))
            turns.append(("assistant", json.dumps(example_answer)))
        turns.append(("user", prompts.CHAT_REQUEST.format(case_id=case_id, text=text)))
        return [{"role": role, "content": content} for role, content in turns]

    def answer(self, case_id: str, text: str) -> Reply:
        prompt = self.tokenizer.apply_chat_template(
            self.conversation(case_id, text),
            add_generation_prompt=True,
            return_dict=True,
            return_tensors="pt",
        )
        output = self.model.generate(**prompt, do_sample=False, max_new_tokens=MAX_NEW_TOKENS)
        written = output[0, prompt["input_ids"].shape[1] :].tolist()
        if written[-1] == self.tokenizer.eos_token_id:
            return Reply(self.tokenizer.decode(written[:-1]), "stop")
        return Reply(self.tokenizer.decode(written), "length")


ARMS: dict[str, type[Arm]] = {
    arm.name: arm for arm in (EntailmentArm, EmbeddingArm, LabelLikelihoodArm, ChatArm)
}
