# Learner-like agents (Jen et al. 2020), each trained on all the pairs. Every variant answers
# held-out fill-in-the-blank questions from random examples, from the same examples with the words
# swapped, and from the examples that it selected.
#
#   smallclass run training/learner_agent.yaml
#
# To save one trained agent instead, for `smallclass rank --model agent`:
#
#   smallclass run training/learner_agent.yaml --set "variants={}" --set out=agent
#
# Add `--set sentences=corpus.txt` to replace the small bundled corpus. The encoder is frozen, so
# training takes seconds once the sentences are encoded. To fine-tune it afterwards, best on a GPU,
# add `--set finetune=true` or `--set lora=true`.
task: rank
pairs: [cause/reason, error/mistake, little/small, refuse/reject]
seeds: 3
agent: emla
max_sentences: 200
variants:
  default: { agent: default }
  EMLA: { agent: emla }
  EMLA unperturbed: { agent: emla, perturbed: false }
  CMLA: { agent: cmla }
  CMLA unperturbed: { agent: cmla, perturbed: false }
