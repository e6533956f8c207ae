# The five-stage pipeline (Neshaei et al. 2025). The report beside the model shows what each stage
# gained or lost on held-out answers, overall and by label. docs/augmentation.md has every option.
#
#   smallclass run training/llm_pipeline.yaml
#   smallclass run training/llm_pipeline.yaml --set generator=openai:gpt-4o   # with OPENAI_BASE_URL
#
# The local model needs the torch extra and no key. Replies are cached, so a stopped run resumes.
# For your own answers, set `file`, and replace `describe` and `questions`.
file: src/smallclass/examples/science.csv
out: pipeline
generator: local
max_calls: 500
describe:
  label:
    correct: Links the lack of light to the plant making no food.
    partly: Mentions the lack of light, but not what it is for.
    incorrect: Gives another reason, or none.
questions:
  dark plant:
    text: A plant is kept in a dark cupboard and watered every day. Why does it die?
  puddle:
    text: A puddle disappears on a sunny day. Explain what happens to the water.
augment:
  - name: pipeline
    generate: llm:five_shot # or llm:varied, llm:zero_shot, llm:paraphrase, llm:chain_of_thought, llm:tuned
    most: 10
    select: wrong # or similar, dissimilar, difficulty, influence, diversity
    seeds: 5
    expand: llm:paraphrase
    judge: task # or task:strict, task:relabel, llm, llm:relabel, argilla:DATASET
    rounds: 3
