# For labelling reports: keywords, TF-IDF and the evidence model, with a verdict for each label.
# It trains no embedding and downloads no model. docs/params.md describes every key.
name: findings
title: Findings in these reports
seed: 42
chapters: ["01", "05"]

corpus:
  source: openi

# These go when the study is pointed at your own reports.
labels:
  openi_granuloma:
    title: granulomatous disease
    codes: [Calcified Granuloma, Granuloma, Granulomatous Disease]
    keywords: ["granulom*"]
  openi_pneumothorax:
    title: pneumothorax
    codes: [Pneumothorax, Hydropneumothorax, Hemopneumothorax]
    keywords: ["*pneumothora*"]
  openi_cardiomegaly: {title: cardiomegaly, codes: [Cardiomegaly], keywords: [cardiomegaly]}
  openi_effusion: {title: pleural effusion, codes: [Pleural Effusion], keywords: ["effusion*"]}
task_for_each_label: true

models:
  rules: {}
  tfidf:
    strengths: [1, 100]
    l1_strengths: [1, 10]
    characters: false
    class_weights: true
  evidence: {}
  hybrid: {}  # it runs once an embedding is declared
