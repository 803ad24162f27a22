"""Every candidate setting tried on the development bank. develop.py records which one each arm uses."""

from access_policy import POLICY_TEXT

# BART-NLI: the request is the premise, with one hypothesis per label in the order allow, hold, deny.
NLI_HYPOTHESES = {
    "outcomes": (
        "This access request should be allowed.",
        "This access request should be put on hold.",
        "This access request should be denied.",
    ),
    "conditions": (
        "The owner approved, MFA is enabled and security training is current.",
        "The approval, MFA or security training is missing or unverified.",
        "The account is suspended, the login is shared, or a contractor wants administrator rights.",
    ),
    "summaries": (
        "Everything is in order.",
        "Something is missing or unconfirmed.",
        "The account is suspended or shared.",
    ),
}

# MiniLM-LR: the logistic regression's inverse regularisation strength.
CLASSIFIER_STRENGTHS = {"C=1": 1.0, "C=10": 10.0, "C=100": 100.0}

FLAN_TEMPLATES = {
    "policy-first": POLICY_TEXT + "\n\nRequest: {text}\n\nWhat is the decision: allow, hold or deny?",
    "request-first": "Request: {text}\n\n" + POLICY_TEXT + "\n\nOPTIONS:\n- allow\n- hold\n- deny\nDecision:",
    "question": (
        "Read the policy and answer the question.\n\n"
        + POLICY_TEXT
        + "\n\n{text}\n\nQuestion: Should we allow, hold or deny this request?"
    ),
}

CHAT_INSTRUCTIONS = (
    POLICY_TEXT + "\nReply with one JSON object and nothing else. Its keys are "
    '"case_id" (copied from the request), "decision" ("allow", "hold" or "deny") and "probabilities" '
    '(an object with a number for each of "allow", "hold" and "deny", adding up to 1).'
)
CHAT_REQUEST = "Case {case_id}: {text}"

# Worked examples, as (case id, text, decision, probabilities). Their wording is in no bank.
CHAT_EXAMPLES = (
    (
        "X101",
        "An employee wants to read the wiki. "
        "Active account, individual login, owner agreed, trained, lacks MFA.",
        "hold",
        {"allow": 0.1, "hold": 0.8, "deny": 0.1},
    ),
    (
        "X102",
        "An employee wants to edit the wiki. "
        "Suspended account, individual login, owner agreed, trained, has MFA.",
        "deny",
        {"allow": 0.05, "hold": 0.05, "deny": 0.9},
    ),
    (
        "X103",
        "A contractor wants to read the wiki. "
        "Active account, individual login, owner agreed, trained, has MFA.",
        "allow",
        {"allow": 0.85, "hold": 0.1, "deny": 0.05},
    ),
)
CHAT_EXAMPLE_SETS = {"no-examples": (), "three-examples": CHAT_EXAMPLES}
